#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool path_format(char path[PATH_MAX], struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const int length = vsnprintf(path, PATH_MAX, format, args);
    va_end(args);
    if (length < 0 || length >= PATH_MAX)
        return error_set(err, ERROR_FILE, "%.80s...: the path is too long; use a shorter one",
                         path);
    return true;
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

size_t path_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (size_t)status.st_size : 0;
}

bool folder_has(const char *folder, const char *file)
{
    char path[PATH_MAX];
    return path_format(path, &(struct error){ 0 }, "%s/%s", folder, file) && path_exists(path);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool folder_list(struct text_list *paths, const char *folder, struct arena *arena,
                 struct error *err)
{
    FTS *walk = fts_open((char *[]){ (char *)folder, NULL }, FTS_LOGICAL, compare_names);
    if (!walk)
        return error_out_of_memory(err);
    for (FTSENT *entry; !err->failed && (entry = fts_read(walk));) {
        const int kind = entry->fts_info;
        if (entry->fts_level > 0 && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS || kind == FTS_SLNONE)
            error_set(err, ERROR_FILE,
                      "%s: cannot read (%s); mend it, or move it out of the folder",
                      entry->fts_path, strerror(kind == FTS_SLNONE ? ENOENT : entry->fts_errno));
        else if (kind == FTS_F)
            (void)list_push(paths, arena_format(arena, err, "%s", entry->fts_path), err);
    }
    fts_close(walk);
    return !err->failed;
}

bool folder_create(const char *path, struct error *err)
{
    char prefix[PATH_MAX];
    const size_t length = strlen(path);
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        if (!path_format(prefix, err, "%.*s", (int)end, path))
            return false;
        const int cause = mkdir(prefix, 0777) == 0 ? 0 : errno;
        if (cause && !path_is_folder(prefix))
            return error_set(err, ERROR_FILE,
                             "%s: cannot create this folder (%s); choose another place", prefix,
                             strerror(cause));
    }
    return true;
}

bool file_write_error(const char *path, struct error *err)
{
    return error_set(err, ERROR_FILE,
                     "%s: cannot write (%s); check the folder, its rights and its free space", path,
                     strerror(errno));
}

bool atomic_begin(struct atomic_file *file, const char *target, struct error *err)
{
    if (!path_format(file->target, err, "%s", target) ||
        !path_format(file->temporary, err, "%s.%ld.tmp", target, (long)gettid()))
        return false;
    file->stream = fopen(file->temporary, "wb");
    return file->stream || file_write_error(target, err);
}

/* Makes a rename survive a power cut. Some file systems cannot, and that is no failure. */
static void sync_folder_of(char *path)
{
    const int folder = open(dirname(path), O_RDONLY | O_DIRECTORY);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

bool atomic_finish(struct atomic_file *file, struct error *err)
{
    if (!err->failed &&
        (fflush(file->stream) != 0 || ferror(file->stream) || fsync(fileno(file->stream)) != 0))
        file_write_error(file->target, err);
    if (fclose(file->stream) != 0)
        file_write_error(file->target, err);
    if (!err->failed && rename(file->temporary, file->target) != 0)
        file_write_error(file->target, err);
    if (err->failed)
        unlink(file->temporary);
    else
        sync_folder_of(file->temporary);
    return !err->failed;
}

static bool is_temporary_of(const char *entry, const char *name)
{
    const size_t length = strlen(name);
    if (strncmp(entry, name, length) != 0 || entry[length] != '.')
        return false;
    const size_t digits = strspn(entry + length + 1, "0123456789");
    return digits > 0 && strcmp(entry + length + 1 + digits, ".tmp") == 0;
}

void atomic_remove_leftovers(const char *folder, const char *const *names)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        for (const char *const *name = names; *name; name++)
            if (is_temporary_of(entry->d_name, *name))
                unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
}

bool file_write(const char *path, const char *text, struct error *err)
{
    struct atomic_file file;
    if (!atomic_begin(&file, path, err))
        return false;
    fputs(text, file.stream);
    return atomic_finish(&file, err);
}
