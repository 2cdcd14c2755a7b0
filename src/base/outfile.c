#include "base/outfile.h"

#include "base/random.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define ACCESS_LIST "system.posix_acl_access"
#define MOST_LINKS 40  /* as in the kernel */
#define STEM_LIMIT 200 /* bytes of a name that its temporary one keeps, to stay under NAME_MAX */

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* /dev/stdout and /dev/fd/N lead to links in /proc, which stand for files that are open. */
static bool is_descriptor(const struct stat *link)
{
    struct stat proc;
    return lstat("/proc/self", &proc) == 0 && proc.st_dev == link->st_dev;
}

/* Its number, if this process has that file open under it; else -1. */
static int own_descriptor(const char *link)
{
    const int number = (int)strtol(link + folder_length(link), NULL, 10);
    struct stat named, own;
    return stat(link, &named) == 0 && fstat(number, &own) == 0 && is_same_file(&named, &own)
               ? number
               : -1;
}

/* Follows links to a plain file, which need not exist. The target is empty if they lead elsewhere.
 */
static bool find_target(struct outfile *file, const char *path, struct error *err)
{
    struct stat status;
    char *target = file->target;
    file->descriptor = -1;
    path_format(target, err, "%s", path);
    for (int n_links = 0; !err->failed && lstat(target, &status) == 0; n_links++) {
        char link[PATH_MAX] = "", from[PATH_MAX];
        if (!S_ISLNK(status.st_mode) || is_descriptor(&status)) {
            if (S_ISLNK(status.st_mode))
                file->descriptor = own_descriptor(target);
            if (!S_ISREG(status.st_mode))
                *target = '\0';
            break;
        }
        errno = ELOOP;
        if (n_links == MOST_LINKS || readlink(target, link, sizeof link - 1) < 0)
            return file_write_error(path, err);
        memcpy(from, target, PATH_MAX);
        path_format(target, err, "%.*s%s", *link == '/' ? 0 : folder_length(from), from, link);
    }
    return !err->failed;
}

bool outfile_is_replaced(const char *path)
{
    struct outfile file;
    return find_target(&file, path, &(struct error){ 0 }) && *file.target;
}

/* A name that O_EXCL grants is this writer's alone, in whatever thread, container or machine. */
static bool create_temporary(struct outfile *file, const char *beside, mode_t mode,
                             struct error *err)
{
    int descriptor;
    do {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        if (!path_format(file->temporary, err, "%.*s.%" PRIu64 ".tmp",
                         folder_length(beside) + STEM_LIMIT, beside,
                         hash_bytes((uint64_t)getpid(), &now, sizeof now)))
            return false;
        descriptor = open(file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (descriptor < 0 && errno == EEXIST);
    if (descriptor >= 0 && (file->stream = fdopen(descriptor, "w+b")))
        return true;
    file_write_error(*file->target ? file->name : file->temporary, err);
    if (descriptor >= 0) {
        close(descriptor);
        unlink(file->temporary);
    }
    return false;
}

/* In a folder such as /tmp, only its owner may replace a file that others may write. */
static bool is_stuck(const char *target)
{
    char copy[PATH_MAX];
    struct stat file, folder;
    const uid_t user = geteuid();
    return stat(target, &file) == 0 &&
           stat(dirname(memcpy(copy, target, PATH_MAX)), &folder) == 0 &&
           folder.st_mode & S_ISVTX && user != 0 && user != file.st_uid && user != folder.st_uid;
}

bool outfile_begin(struct outfile *file, const char *path, struct error *err)
{
    *file = (struct outfile){ 0 };
    if (!*path || path_is_folder(path))
        return error_set(err, ERROR_FILE, "'%s' is no name for a file to write; give one%s", path,
                         *path ? " inside that folder" : "");
    if (!path_format(file->name, err, "%s", path) || !find_target(file, path, err))
        return false;
    const bool exists = faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
    if (!exists && errno != ENOENT && file->descriptor < 0)
        return file_write_error(path, err);
    if (is_stuck(file->target))
        return error_set(
            err, ERROR_FILE,
            "%s: it is another user's, so it cannot be replaced; write to another place", path);
    if (*file->target) /* Nobody may open the new content before it has the old one's mode. */
        return create_temporary(file, file->target, exists ? 0600 : 0666, err);
    const char *folder = getenv("TMPDIR");
    char spare[PATH_MAX];
    return path_format(spare, err, "%s/exner", folder && *folder ? folder : P_tmpdir) &&
           create_temporary(file, spare, 0600, err);
}

bool outfile_check(const char *path, const struct text_list *inputs, struct error *err)
{
    struct stat output, input;
    const bool holds_data = stat(path, &output) == 0 && S_ISREG(output.st_mode);
    for (size_t i = 0; holds_data && inputs && i < inputs->count; i++) {
        const bool is_stdin = strcmp(inputs->items[i], "-") == 0;
        if ((is_stdin ? fstat(STDIN_FILENO, &input) : stat(inputs->items[i], &input)) == 0 &&
            is_same_file(&input, &output))
            return error_set(err, ERROR_FILE,
                             "%s: writing this would replace the input %s; write to another place",
                             path, is_stdin ? "on stdin" : inputs->items[i]);
    }
    struct outfile trial;
    if (!outfile_begin(&trial, path, err))
        return false;
    fclose(trial.stream);
    unlink(trial.temporary);
    return true;
}

void file_version_take(struct file_version *version, const char *path)
{
    if (!realpath(path, version->path) || stat(path, &version->status) != 0)
        *version->path = '\0';
}

static bool copy_rest(FILE *to, FILE *from)
{
    char bytes[1 << 14];
    for (size_t count; !ferror(to) && (count = fread(bytes, 1, sizeof bytes, from));)
        fwrite(bytes, 1, count, to);
    return !ferror(to) && !ferror(from);
}

/* A descriptor that was opened again would not move the place that the shell writes at. */
static void write_through(const struct outfile *file, struct error *err)
{
    const int descriptor = file->descriptor >= 0
                               ? fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0)
                               : open(file->name, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    FILE *to = descriptor >= 0 ? fdopen(descriptor, "wb") : NULL;
    rewind(file->stream);
    if (!to || !copy_rest(to, file->stream))
        file_write_error(file->name, err);
    if (!to && descriptor >= 0)
        close(descriptor);
    if (to && fclose(to) != 0)
        file_write_error(file->name, err);
}

/* Only root may give a file away, and a group's rights must not pass to another group. A file
 * system that has no modes is no reason to fail. */
static void keep_rights(int descriptor, const char *target)
{
    struct stat old;
    if (stat(target, &old) != 0)
        return;
    const bool has_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                           fchown(descriptor, (uid_t)-1, old.st_gid) == 0;
    const mode_t as_others = (old.st_mode & 0707) | (old.st_mode & 07) << 3;
    fchmod(descriptor, has_group ? old.st_mode & 0777 : as_others);
    char list[4096];
    const ssize_t size = has_group ? getxattr(target, ACCESS_LIST, list, sizeof list) : -1;
    if (size > 0)
        fsetxattr(descriptor, ACCESS_LIST, list, (size_t)size, 0);
    else /* The folder may have given it one. */
        fremovexattr(descriptor, ACCESS_LIST);
}

/* Makes a rename survive a power cut. Some file systems cannot, and that is no failure. */
static void sync_folder_of(char *path)
{
    const int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

/* Under a lock, so that of two writers that read one version only the first finds it unchanged. The
 * lock is not flock()'s, which a script that runs exner may hold. */
static void replace_version(const struct outfile *file, struct error *err)
{
    struct stat *then = &file->read_as->status, now, own;
    const int old = open(file->target, O_WRONLY | O_CLOEXEC);
    const bool is_held = fcntl(old, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) != 0 &&
                         (errno == EAGAIN || errno == EACCES);
    if (is_held || stat(file->target, &now) != 0 || !is_same_file(&now, then) ||
        now.st_size != then->st_size ||
        memcmp(&now.st_mtim, &then->st_mtim, sizeof now.st_mtim) != 0)
        error_set(
            err, ERROR_FILE,
            "%s: another writer has changed it since it was read, so it is left as it "
            "is; " BY_FRONT_END("run the command again", "load it again, and repeat the changes"),
            file->name);
    else if (stat(file->temporary, &own) != 0 || rename(file->temporary, file->target) != 0)
        file_write_error(file->name, err);
    else
        *then = own;
    if (old >= 0)
        close(old);
}

static void replace(const struct outfile *file, struct error *err)
{
    char whole[PATH_MAX];
    if (file->read_as && realpath(file->target, whole) && strcmp(whole, file->read_as->path) == 0)
        replace_version(file, err);
    else if (rename(file->temporary, file->target) != 0)
        file_write_error(file->name, err);
}

bool outfile_finish(struct outfile *file, struct error *err)
{
    const bool is_plain = *file->target;
    const char *written = is_plain ? file->name : file->temporary;
    if (ferror(file->stream) && err->kind == ERROR_FILE)
        *err = (struct error){ 0 }; /* whoever had only the stream could not name the file */
    if (!err->failed && (fflush(file->stream) != 0 || ferror(file->stream)))
        file_write_error(written, err);
    if (!err->failed && is_plain) {
        keep_rights(fileno(file->stream), file->target);
        if (fsync(fileno(file->stream)) != 0)
            file_write_error(written, err);
    } else if (!err->failed) {
        write_through(file, err);
    }
    if (fclose(file->stream) != 0)
        file_write_error(written, err);
    if (!err->failed && is_plain)
        replace(file, err);
    if (err->failed || !is_plain)
        unlink(file->temporary);
    else
        sync_folder_of(file->temporary);
    return !err->failed;
}

bool outfile_write(const char *path, const char *text, struct error *err)
{
    struct outfile file;
    if (!outfile_begin(&file, path, err))
        return false;
    fputs(text, file.stream);
    return outfile_finish(&file, err);
}

static bool is_temporary_of(const char *entry, const char *name)
{
    const size_t length = strlen(name);
    if (strncmp(entry, name, length) != 0 || entry[length] != '.')
        return false;
    const size_t digits = strspn(entry + length + 1, "0123456789");
    return digits > 0 && strcmp(entry + length + 1 + digits, ".tmp") == 0;
}

void outfile_suspend(struct outfile *file)
{
    fclose(file->stream);
    if (path_size(file->temporary) == 0)
        unlink(file->temporary);
}

/* A copy, since nothing shows for sure that its writer is dead. */
void outfile_resume(struct outfile *file)
{
    char folder[PATH_MAX], path[PATH_MAX], longest[PATH_MAX] = "";
    DIR *listing = opendir(dirname(memcpy(folder, file->target, PATH_MAX)));
    const int length = folder_length(file->target);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (is_temporary_of(entry->d_name, file->target + length) &&
            path_format(path, &(struct error){ 0 }, "%.*s%s", length, file->target,
                        entry->d_name) &&
            path_size(path) > path_size(longest))
            memcpy(longest, path, PATH_MAX);
    if (listing)
        closedir(listing);
    FILE *from = fopen(longest, "rbe");
    if (from) {
        copy_rest(file->stream, from);
        fclose(from);
    }
}

void outfile_remove_leftovers(const char *folder, const char *const *names)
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
