#include "train/run_folder.h"

#include "base/outfile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONFIG_HEADER "# Written by `exner train`, which reads it again on --resume.\n"

static const char *const written[] = { "last.h5",  "best.h5",     "config.ini",
                                       "run.json", "report.html", NULL };

static bool is_our_config(const char *path)
{
    char line[sizeof CONFIG_HEADER] = "";
    FILE *file = fopen(path, "r");
    const bool ours = file && fgets(line, sizeof line, file) && strcmp(line, CONFIG_HEADER) == 0;
    if (file)
        fclose(file);
    return ours;
}

bool run_folder_find(struct run_folder *folder, const char *out, struct error *err)
{
    if (!path_format(folder->last, err, "%s/last.h5", out) ||
        !path_format(folder->best, err, "%s/best.h5", out) ||
        !path_format(folder->config, err, "%s/config.ini", out) ||
        !path_format(folder->about, err, "%s/run.json", out) ||
        !path_format(folder->log_path, err, "%s/log.jsonl", out))
        return false;
    folder->resuming = path_exists(folder->last);
    return true;
}

static bool lock(struct run_folder *folder, const char *out, struct error *err)
{
    if (!(folder->log = fopen(folder->log_path, "a+e")))
        return file_write_error(folder->log_path, err);
    /* A file system without locks is no reason to refuse. */
    return flock(fileno(folder->log), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
           error_set(err, ERROR_FILE,
                     "%s: another run is writing here; stop it, or give another --out", out);
}

static bool has_steps(const struct run_folder *folder)
{
    struct stat log;
    return path_exists(folder->last) || path_exists(folder->best) ||
           (stat(folder->log_path, &log) == 0 && log.st_size > 0);
}

bool run_folder_claim(struct run_folder *folder, const struct train_settings *settings,
                      struct error *err)
{
    const char *out = settings->out;
    if (!run_folder_find(folder, out, err) || !folder_check(out, err) ||
        (path_exists(folder->log_path) && !lock(folder, out, err)))
        return false;
    folder->resuming = path_exists(folder->last); /* again, now that no other run can change it */
    if (!folder->resuming && !is_our_config(folder->config) &&
        (has_steps(folder) || path_exists(folder->config) || path_exists(folder->about) ||
         folder_has(out, "report.html")))
        return error_set(
            err, ERROR_FILE,
            "%s: a run would replace the config.ini, run.json, log.jsonl, report.html or best.h5 "
            "here; rename it, or give another --out",
            out);
    if (!settings->resume && has_steps(folder))
        return error_set(err, ERROR_FILE,
                         "%s: this folder holds a run; add --resume, or give another --out", out);
    char path[PATH_MAX];
    for (const char *const *name = written; *name && path_format(path, err, "%s/%s", out, *name);
         name++)
        if (path_exists(out))
            outfile_check(path, NULL, err);
    return !err->failed;
}

static bool write_config(const struct run_folder *folder, const struct train_settings *settings,
                         struct error *err)
{
    struct outfile file;
    if (!outfile_begin(&file, folder->config, err))
        return false;
    fputs(CONFIG_HEADER, file.stream);
    options_write_config(file.stream, file_options, settings);
    options_write_config(file.stream, read_options, &settings->reading);
    options_write_config(file.stream, recipe_options, settings);
    return outfile_finish(&file, err);
}

static bool write_about(const struct run_folder *folder, json_t *about, struct error *err)
{
    struct outfile file;
    if (!outfile_begin(&file, folder->about, err))
        return false;
    if (!json_write_line(file.stream, json_incref(about), err))
        error_prefix(err, "%s", folder->about);
    return outfile_finish(&file, err);
}

/* A folder with no log could not be locked when it was claimed. */
static bool lock_new_log(struct run_folder *folder, const char *out, struct error *err)
{
    return folder_create(out, err) && lock(folder, out, err) &&
           (folder->resuming || !has_steps(folder) ||
            error_set(err, ERROR_FILE,
                      "%s: another run has written here meanwhile; give another --out", out));
}

/* Keeps the whole lines up to that step's. */
static bool cut_log(struct run_folder *folder, size_t step, struct error *err)
{
    char *line = NULL;
    size_t capacity = 0;
    off_t keep = 0;
    for (ssize_t length; step > 0 && (length = getline(&line, &capacity, folder->log)) > 0;
         keep += length) {
        const char *number = strchr(line, ':'); /* "step" is the first key */
        if (line[length - 1] != '\n' || (number && strtoull(number + 1, NULL, 10) > step))
            break;
    }
    free(line);
    return (!ferror(folder->log) && ftruncate(fileno(folder->log), keep) == 0 &&
            fseeko(folder->log, 0, SEEK_END) == 0) ||
           file_write_error(folder->log_path, err);
}

bool run_folder_begin(struct run_folder *folder, const struct train_settings *settings, size_t step,
                      json_t *about, struct error *err)
{
    if (folder->log || lock_new_log(folder, settings->out, err)) {
        outfile_remove_leftovers(settings->out, written);
        if (write_config(folder, settings, err) &&
            (step == settings->steps || write_about(folder, about, err)))
            cut_log(folder, step, err);
    }
    json_decref(about);
    return !err->failed;
}

bool run_folder_log(struct run_folder *folder, json_t *record, bool durable, struct error *err)
{
    if (!json_write_line(folder->log, record, err))
        return error_prefix(err, "%s", folder->log_path);
    return (fflush(folder->log) == 0 && (!durable || fsync(fileno(folder->log)) == 0)) ||
           file_write_error(folder->log_path, err);
}

void run_folder_close(struct run_folder *folder)
{
    if (folder->log)
        fclose(folder->log);
}
