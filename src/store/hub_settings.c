#include "store/hub_settings.h"

#include "base/lines.h"
#include "base/text.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *hub_setting(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

bool hub_setting_is_on(const char *name)
{
    const char *value = hub_setting(name, "0");
    return !strcmp(value, "1") || !strcasecmp(value, "true") || !strcasecmp(value, "yes") ||
           !strcasecmp(value, "on");
}

/* Joins the two. No shell has expanded a ~ that a Dockerfile or a service set. */
static bool expand(char path[PATH_MAX], const char *start, const char *rest, struct error *err)
{
    if (!text_starts_with(start, "~/"))
        return path_format(path, err, "%s%s", start, rest);
    const char *home = hub_setting("HOME", NULL);
    struct passwd entry, *user = NULL;
    char room[4096];
    if (!home && getpwuid_r(getuid(), &entry, room, sizeof room, &user) == 0 && user)
        home = user->pw_dir;
    return home ? path_format(path, err, "%s%s%s", home, start + 1, rest)
                : error_set(err, ERROR_FILE,
                            "there is no home folder to keep models in; set HF_HOME to a folder "
                            "that you can write");
}

/* A path inside $HF_HOME. `leaf` starts with a slash. */
static bool home_path(char path[PATH_MAX], const char *leaf, struct error *err)
{
    char usual[PATH_MAX];
    return path_format(usual, err, "%s/huggingface", hub_setting("XDG_CACHE_HOME", "~/.cache")) &&
           expand(path, hub_setting("HF_HOME", usual), leaf, err);
}

bool hub_cache_folder(char folder[PATH_MAX], const char **variable, struct error *err)
{
    const char *own = hub_setting("HF_HUB_CACHE", hub_setting("HUGGINGFACE_HUB_CACHE", NULL));
    *variable = own ? "HF_HUB_CACHE" : "HF_HOME";
    return own ? expand(folder, own, "", err) : home_path(folder, "/hub", err);
}

static const char *first_word(const char *text, struct arena *arena, struct error *err)
{
    text += strspn(text, " \t\r\n");
    return *text ? arena_string(arena, text, strcspn(text, " \t\r\n"), err) : NULL;
}

bool hub_read_token(struct hub_token *token, struct arena *arena, struct error *err)
{
    *token = (struct hub_token){ 0 };
    if (hub_setting_is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN"))
        return true;
    token->source = hub_setting("HF_TOKEN", NULL) ? "HF_TOKEN" : "HUGGING_FACE_HUB_TOKEN";
    if ((token->text = first_word(hub_setting(token->source, ""), arena, err)))
        return true;

    /* A public model needs no token, so a file that cannot be found or read is no failure. */
    char path[PATH_MAX];
    const char *named = hub_setting("HF_TOKEN_PATH", NULL);
    struct error unread = { 0 };
    if (!(named ? expand(path, named, "", &unread) : home_path(path, "/token", &unread)))
        return !err->failed;
    token->source = arena_format(arena, err, "%s", path);
    struct lines lines;
    if (lines_open(&lines, path, NULL, &unread))
        while (!token->text && !err->failed && lines_next(&lines, &unread))
            token->text = first_word(lines.text, arena, err);
    lines_close(&lines);
    return !err->failed;
}
