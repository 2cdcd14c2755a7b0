#include "base/file.h"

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

bool path_is_plain(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool paths_are_one_file(const char *a, const char *b)
{
    struct stat x, y;
    return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

size_t path_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (size_t)status.st_size : 0;
}

char *file_read(const char *path, size_t *size, struct arena *arena, struct error *err)
{
    *size = path_size(path);
    FILE *file = fopen(path, "rbe");
    char *bytes = file ? arena_alloc(arena, *size + 1, 1, err) : NULL;
    if (!bytes || fread(bytes, 1, *size, file) != *size)
        error_set(err, ERROR_FILE, "%s: cannot read it (%s); check the path", path,
                  strerror(errno));
    if (file)
        fclose(file);
    return err->failed ? NULL : bytes;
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

static bool refuse_folder(const char *path, int cause, struct error *err)
{
    return error_set(err, ERROR_FILE,
                     "%s: cannot create or write this folder (%s); choose another place", path,
                     strerror(cause));
}

bool folder_check(const char *path, struct error *err)
{
    char copy[PATH_MAX], *nearest = copy;
    if (!path_format(copy, err, "%s", path))
        return false;
    while (access(nearest, F_OK) != 0 && errno == ENOENT && strcmp(nearest, ".") != 0)
        nearest = dirname(nearest);
    if (path_exists(nearest) && !path_is_folder(nearest))
        return refuse_folder(path, ENOTDIR, err);
    return faccessat(AT_FDCWD, nearest, W_OK | X_OK, AT_EACCESS) == 0 ||
           refuse_folder(path, errno, err);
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
            return refuse_folder(prefix, cause, err);
    }
    return true;
}

bool file_write_error(const char *path, struct error *err)
{
    return error_set(err, ERROR_FILE,
                     "%s: cannot write (%s); check the folder, its rights and its free space", path,
                     strerror(errno));
}
