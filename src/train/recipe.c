#include "train/recipe.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DIGEST_KEY_SIZE 64
#define RESUME_CURE "resume with the same, or start another --out from it with --model"

bool digests_add_corpus(struct digests *digests, const char *role, const struct corpus *corpus,
                        const struct names *types, struct error *err)
{
    for (size_t first = 0, end; first < corpus->count; first = end) {
        const uint64_t value = corpus_file_digest(corpus, first, &end, types);
        const struct digest digest = { role, corpus->items[first].file, end - first, value };
        if (!list_push(digests, digest, err))
            return false;
    }
    return true;
}

/* Such as "digest of train 2": a file may move, so it goes by its place and not its name. */
static const char *digest_key(char key[DIGEST_KEY_SIZE], const struct digests *digests, size_t i)
{
    size_t place = 1;
    for (size_t before = 0; before < i; before++)
        place += strcmp(digests->items[before].role, digests->items[i].role) == 0;
    snprintf(key, DIGEST_KEY_SIZE, "digest of %s %zu =", digests->items[i].role, place);
    return key;
}

char *recipe_text(const struct train_settings *settings, const struct digests *digests,
                  struct arena *arena, struct error *err)
{
    char *text = NULL, *copy = NULL, key[DIGEST_KEY_SIZE];
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (stream) {
        options_write_config(stream, recipe_options, settings);
        for (size_t i = 0; i < digests->count; i++)
            fprintf(stream, "%s %016" PRIx64 "\n", digest_key(key, digests, i),
                    digests->items[i].value);
        fprintf(stream, "digest of the data and the anchor = %016" PRIx64 "\n", digests->all);
    }
    if (stream && fclose(stream) == 0)
        copy = arena_string(arena, text, length, err);
    else
        error_out_of_memory(err);
    free(text);
    return copy;
}

static int line_length(const char *line)
{
    return (int)strcspn(line, "\n");
}

static const char *next_line(const char *line)
{
    return line + line_length(line) + (line[line_length(line)] != '\0');
}

/* The line of `recipe` with the key that `line` has, or "". */
static const char *line_like(const char *recipe, const char *line)
{
    while (*recipe && strncmp(recipe, line, strcspn(line, "=") + 1) != 0)
        recipe = next_line(recipe);
    return recipe;
}

static bool same_line(const char *a, const char *b)
{
    return line_length(a) == line_length(b) && strncmp(a, b, (size_t)line_length(a)) == 0;
}

static bool is_digest(const char *line)
{
    return strncmp(line, "digest of ", 10) == 0;
}

/* A setting that came after the checkpoint was written counts as its default there. */
static bool check_settings(const char *recipe, const char *saved, const char *defaults,
                           const char *path, struct error *err)
{
    for (const char *line = recipe; !is_digest(line); line = next_line(line)) {
        const char *before = line_like(*line_like(saved, line) ? saved : defaults, line);
        if (!same_line(line, before))
            return error_set(
                err, ERROR_SETTING,
                "%s: it was trained with `%.*s`, but this run has `%.*s`; " RESUME_CURE, path,
                line_length(before), before, line_length(line), line);
    }
    return true;
}

static bool check_data(const char *recipe, const char *saved, const struct digests *digests,
                       const char *path, struct error *err)
{
    const bool by_file = *line_like(saved, "digest of train 1 =");
    char key[DIGEST_KEY_SIZE];
    for (size_t i = 0; by_file && i < digests->count; i++) {
        const char *line = line_like(recipe, digest_key(key, digests, i));
        if (!same_line(line, line_like(saved, line)))
            return error_set(err, ERROR_SETTING, "%s: --%s %s %s; " RESUME_CURE, path,
                             digests->items[i].role, digests->items[i].name,
                             *line_like(saved, line) ? "is not as it was when this was trained"
                                                     : "was no part of its training");
    }
    for (const char *line = saved; *line; line = next_line(line))
        if (!same_line(line, line_like(recipe, line)))
            return error_set(err, ERROR_SETTING,
                             "%s: it was trained with `%.*s`, which this run lacks; " RESUME_CURE,
                             path, line_length(line), line);
    return true;
}

bool recipe_check(const char *saved, const struct train_settings *settings,
                  const struct digests *digests, const char *path, struct error *err)
{
    struct arena arena = { 0 };
    struct train_settings initial = { 0 };
    options_add(&(struct options){ 0 }, recipe_options, &initial);
    const char *recipe = recipe_text(settings, digests, &arena, err);
    const char *defaults = recipe_text(&initial, digests, &arena, err);
    const bool same = recipe && defaults && check_settings(recipe, saved, defaults, path, err) &&
                      check_data(recipe, saved, digests, path, err);
    arena_free(&arena);
    return same;
}
