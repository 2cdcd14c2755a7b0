#include "store/download.h"

#include "base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Of the bytes before the file's position: as Git names a blob, or else their SHA-256. */
static bool has_digest(FILE *file, const char *digest)
{
    const bool git = strlen(digest) == 40;
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = context && EVP_DigestInit(context, git ? EVP_sha1() : EVP_sha256());
    char buffer[1 << 16], hex[2 * EVP_MAX_MD_SIZE + 1] = "";
    if (ok && git)
        ok = EVP_DigestUpdate(context, buffer,
                              (size_t)sprintf(buffer, "blob %lld", (long long)ftello(file)) + 1);
    rewind(file);
    for (size_t count; ok && (count = fread(buffer, 1, sizeof buffer, file)) > 0;)
        ok = EVP_DigestUpdate(context, buffer, count);
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    ok = ok && EVP_DigestFinal(context, bytes, &length);
    for (size_t i = 0; i < length; i++)
        sprintf(hex + 2 * i, "%02x", bytes[i]);
    EVP_MD_CTX_free(context);
    return ok && strcmp(hex, digest) == 0;
}

/* So that processes do not all download one file. Nothing else rests on it, since the file systems
 * of clusters may have no locks, or ones that hold only within a machine. */
static void wait_for_turn(int folder, const struct request *request, struct error *err)
{
    char task[PATH_MAX];
    snprintf(task, sizeof task, "waiting for another process that is %s", request->task);
    while (flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           progress_report(request->progress, task, 0, 1, err))
        usleep(100000);
}

/* HTTP 416 says that nothing follows what the file has. */
static bool fetch_rest(const struct outfile *file, const struct request *request, struct error *err)
{
    struct answer answer;
    struct error failure = { 0 };
    http_get(&answer, file->stream, request, &failure);
    if (ferror(file->stream) || fflush(file->stream) != 0)
        return file_write_error(file->name, err);
    return error_merge(err, &failure) &&
           (answer.status == 200 || answer.status == 206 || answer.status == 416 ||
            http_refuse(&answer, request, err)) &&
           (ftruncate(fileno(file->stream), ftello(file->stream)) == 0 ||
            file_write_error(file->name, err));
}

/* What was cut stays for the next run. What is wrong is fetched once more, from its start. Returns
 * whether the last bytes came. */
static bool fetch(const char *path, const char *digest, const struct request *request,
                  struct error *err)
{
    struct outfile file;
    if (!outfile_begin(&file, path, err))
        return false;
    outfile_resume(&file);
    for (size_t n_tries = 1; fetch_rest(&file, request, err); n_tries++) {
        const bool matches = has_digest(file.stream, digest);
        if (!matches && n_tries == 2)
            error_set(err, ERROR_NETWORK, "%s: the download does not match its checksum; try again",
                      request->url);
        if (matches || err->failed) {
            outfile_finish(&file, err);
            return true;
        }
        rewind(file.stream);
    }
    outfile_suspend(&file);
    return false;
}

bool download_blob(const char *folder, const char *digest, const struct request *request,
                   struct error *err)
{
    char path[PATH_MAX];
    if (!path_format(path, err, "%s/%s", folder, digest) || path_exists(path) ||
        !folder_create(folder, err))
        return !err->failed;
    const int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct error failure = { 0 };
    wait_for_turn(lock, request, err);
    if (!err->failed && !path_exists(path) && fetch(path, digest, request, &failure))
        outfile_remove_leftovers(folder, (const char *const[]){ digest, NULL });
    if (lock >= 0)
        close(lock);
    /* A process that finished first may have removed this one's file with the others. */
    return failure.kind == ERROR_FILE && path_exists(path) ? !err->failed
                                                           : error_merge(err, &failure);
}
