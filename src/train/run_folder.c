#include "train/run_folder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONFIG_HEADER "# Written by `exner train`, which reads it again on --resume.\n"

static bool is_our_config(const char *path)
{
    char line[sizeof CONFIG_HEADER] = "";
    FILE *file = fopen(path, "r");
    const bool ours = file && fgets(line, sizeof line, file) && strcmp(line, CONFIG_HEADER) == 0;
    if (file)
        fclose(file);
    return ours;
}

bool run_folder_find(struct run_folder *folder, const struct train_settings *settings,
                     struct error *err)
{
    const char *out = settings->out;
    if (!path_format(folder->last, err, "%s/last.h5", out) ||
        !path_format(folder->best, err, "%s/best.h5", out) ||
        !path_format(folder->config, err, "%s/config.ini", out) ||
        !path_format(folder->log_path, err, "%s/log.jsonl", out))
        return false;
    folder->resuming = path_exists(folder->last);
    if (!settings->resume && (folder->resuming || path_exists(folder->best)))
        return error_set(err, "%s: this folder holds a run; add --resume, or give another --out",
                         out);
    struct stat log;
    const bool in_the_way =
        path_exists(folder->config) || (stat(folder->log_path, &log) == 0 && log.st_size > 0);
    if (in_the_way && !folder->resuming && !is_our_config(folder->config))
        return error_set(err,
                         "%s: a run would replace the config.ini or log.jsonl here; rename it, or "
                         "give another --out",
                         out);
    return true;
}

static bool write_config(const struct run_folder *folder, const struct train_settings *settings,
                         struct error *err)
{
    struct atomic_file file;
    if (!atomic_begin(&file, folder->config, err))
        return false;
    fputs(CONFIG_HEADER, file.stream);
    options_write_config(file.stream, file_options, settings);
    options_write_config(file.stream, read_options, &settings->reading);
    options_write_config(file.stream, recipe_options, settings);
    return atomic_finish(&file, err);
}

bool run_folder_begin(struct run_folder *folder, const struct train_settings *settings, size_t step,
                      struct error *err)
{
    if (!folder_create(settings->out, err))
        return false;
    FILE *log = folder->log = fopen(folder->log_path, "a+");
    if (!log)
        return file_write_error(folder->log_path, err);
    /* A file system without locks is no reason to refuse. */
    if (flock(fileno(log), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(err, "%s: another run is writing here; stop it, or give another --out",
                         settings->out);
    off_t keep = 0;
    for (int byte; step > 0 && (byte = getc(log)) != EOF;)
        if (byte == '\n') {
            keep = ftello(log);
            step--;
        }
    if (ftruncate(fileno(log), keep) != 0 || fseeko(log, 0, SEEK_END) != 0)
        return file_write_error(folder->log_path, err);
    return write_config(folder, settings, err);
}

bool run_folder_log(struct run_folder *folder, json_t *record, struct error *err)
{
    if (!json_write_line(folder->log, record, err))
        return error_prefix(err, "%s", folder->log_path);
    return fflush(folder->log) == 0 || file_write_error(folder->log_path, err);
}

void run_folder_close(struct run_folder *folder)
{
    if (folder->log)
        fclose(folder->log);
}

char *recipe_text(const struct train_settings *settings, uint64_t data_hash, struct arena *arena,
                  struct error *err)
{
    char *text = NULL, *copy = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (stream) {
        options_write_config(stream, recipe_options, settings);
        fprintf(stream, "digest of the data and the anchor = %016" PRIx64 "\n", data_hash);
    }
    if (stream && fclose(stream) == 0)
        copy = arena_string(arena, text, length, err);
    else
        error_set(err, "out of memory; close other programs and try again");
    free(text);
    return copy;
}

/* The line of `recipe` that starts with this key, or "". */
static const char *find_line(const char *recipe, const char *key, size_t length)
{
    while (*recipe && strncmp(recipe, key, length) != 0)
        recipe += strcspn(recipe, "\n") + 1;
    return recipe;
}

/* Goes by the saved keys, so that a checkpoint still resumes once there are more settings. */
bool recipe_check(const char *recipe, const char *saved, const char *path, struct error *err)
{
    for (size_t length; *saved; saved += length + (saved[length] != '\0')) {
        length = strcspn(saved, "\n");
        const char *line = find_line(recipe, saved, strcspn(saved, "=") + 1);
        if (strcspn(line, "\n") != length || strncmp(line, saved, length) != 0)
            return error_set(err,
                             "%s: it was trained with `%.*s`, but this run has `%.*s`; resume with "
                             "the same, or start another --out from it with --model",
                             path, (int)length, saved, (int)strcspn(line, "\n"), line);
    }
    return true;
}
