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

/* Opens the partial file once no other process is writing it; or gives -1. Where there are no
 * locks, two writers put the same bytes at the same places. */
static int claim(const char *partial, const struct request *request, struct error *err)
{
    char task[PATH_MAX];
    snprintf(task, sizeof task, "waiting for another process that is %s", request->task);
    do {
        const int descriptor = open(partial, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (descriptor < 0) {
            file_write_error(partial, err);
            break;
        }
        struct stat held, named;
        if ((flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
            fstat(descriptor, &held) == 0 && stat(partial, &named) == 0 &&
            held.st_ino == named.st_ino)
            return descriptor;
        close(descriptor);
        usleep(100000);
    } while (progress_report(request->progress, task, 0, 1, err));
    return -1;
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

/* What was cut stays for the next run. What is wrong is fetched once more, from its start. */
static void complete(struct outfile *file, const char *digest, const struct request *request,
                     struct error *err)
{
    fseeko(file->stream, 0, SEEK_END);
    for (size_t n_tries = 1; fetch_rest(file, request, err); n_tries++) {
        const bool matches = has_digest(file->stream, digest);
        if (!matches && n_tries == 2)
            error_set(err, ERROR_NETWORK, "%s: the download does not match its checksum; try again",
                      request->url);
        if (matches || err->failed) {
            outfile_finish(file, err);
            return;
        }
        rewind(file->stream);
    }
    fclose(file->stream);
    if (path_size(file->temporary) == 0)
        unlink(file->temporary);
}

bool download_blob(const char *folder, const char *digest, const struct request *request,
                   struct error *err)
{
    struct outfile file = { 0 };
    if (!path_format(file.name, err, "%s/%s", folder, digest) || path_exists(file.name) ||
        !folder_create(folder, err) ||
        !path_format(file.temporary, err, "%s.exner.incomplete", file.name))
        return !err->failed;
    memcpy(file.target, file.name, PATH_MAX);
    const int lock = claim(file.temporary, request, err);
    if (lock < 0)
        return false;
    outfile_remove_leftovers(folder, (const char *const[]){ digest, NULL }); /* of older versions */
    if (path_exists(file.name))
        unlink(file.temporary);
    else if ((file.stream = fopen(file.temporary, "r+be")))
        complete(&file, digest, request, err);
    else
        file_write_error(file.temporary, err);
    close(lock);
    return !err->failed;
}
