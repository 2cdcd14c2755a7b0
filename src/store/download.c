#include "store/download.h"

#include "base/file.h"
#include "base/version.h"

#include <curl/curl.h>
#include <openssl/evp.h>
#include <string.h>

struct answer {
    char commit[41], linked_etag[65], etag[65];
};

/* If the line is header `name` with 40 or 64 hex digits, keeps them. Nothing else from a server
 * becomes part of a path. */
static void take_hex(char *value, size_t size, const char *line, const char *name)
{
    if (strncasecmp(line, name, strlen(name)) != 0)
        return;
    const char *text = line + strlen(name);
    text += strspn(text, " W/\""); /* a weak tag is W/"..." */
    const size_t length = strspn(text, "0123456789abcdef");
    if ((length == 40 || length == 64) && length < size && strchr("\"\r\n", text[length]))
        snprintf(value, size, "%.*s", (int)length, text);
}

static size_t on_header(char *bytes, size_t size, size_t count, void *context)
{
    struct answer *answer = context;
    char line[128];
    snprintf(line, sizeof line, "%.*s", (int)(size * count), bytes);
    if (strncmp(line, "HTTP/", 5) == 0)
        answer->etag[0] = '\0'; /* that of a redirect is not the file's */
    take_hex(answer->commit, sizeof answer->commit, line, "x-repo-commit:");
    take_hex(answer->linked_etag, sizeof answer->linked_etag, line, "x-linked-etag:");
    take_hex(answer->etag, sizeof answer->etag, line, "etag:");
    return size * count;
}

struct transfer {
    const struct download *download;
    struct error *err;
};

/* Anything but 0 ends the transfer. */
static int on_progress(void *context, curl_off_t total, curl_off_t done, curl_off_t to_send,
                       curl_off_t sent)
{
    (void)to_send, (void)sent;
    const struct transfer *transfer = context;
    const struct download *download = transfer->download;
    return total > 1 << 20 && !progress_report(download->progress, download->task, (double)done,
                                               (double)total, transfer->err);
}

/* GET into the file, or HEAD if there is none. */
static bool request(struct download *download, struct answer *answer, struct atomic_file *file,
                    struct error *err)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        return error_set(err, ERROR_NETWORK, "%s: libcurl would not start; check its installation",
                         download->url);
    struct transfer transfer = { download, err };
    char problem[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(curl, CURLOPT_URL, download->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "exner/" EXNER_VERSION);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 30L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L); /* give up on five silent minutes */
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 300L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, problem);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, answer);
    if (file) {
        curl_easy_setopt(curl, CURLOPT_WRITEDATA, file->stream);
        curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
        curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
        curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
        curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    } else {
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    }
    if (download->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, download->token);
    }
    const CURLcode code = curl_easy_perform(curl);
    if (file && (code == CURLE_WRITE_ERROR || fflush(file->stream) != 0))
        file_write_error(file->target, err);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &download->status);
    curl_easy_cleanup(curl);
    if (code != CURLE_OK)
        error_set(err, ERROR_NETWORK,
                  "%s: the download failed (%s); check the network and try again", download->url,
                  *problem ? problem : curl_easy_strerror(code));
    return !err->failed;
}

bool download_ask(struct download *download, struct error *err)
{
    struct answer answer = { 0 };
    if (!request(download, &answer, NULL, err))
        return false;
    memcpy(download->commit, answer.commit, sizeof answer.commit);
    memcpy(download->digest, *answer.linked_etag ? answer.linked_etag : answer.etag,
           sizeof answer.etag);
    return true;
}

/* As Git names a blob of this size, or else SHA-256. */
static bool digest_file(char digest[65], const char *path, long size, bool git)
{
    FILE *file = fopen(path, "rb");
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = file && context && EVP_DigestInit(context, git ? EVP_sha1() : EVP_sha256());
    char buffer[1 << 16];
    if (ok && git)
        ok = EVP_DigestUpdate(context, buffer, (size_t)sprintf(buffer, "blob %ld", size) + 1);
    for (size_t count; ok && (count = fread(buffer, 1, sizeof buffer, file)) > 0;)
        ok = EVP_DigestUpdate(context, buffer, count);
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    ok = ok && EVP_DigestFinal(context, bytes, &length);
    for (size_t i = 0; i < length; i++)
        sprintf(digest + 2 * i, "%02x", bytes[i]);
    EVP_MD_CTX_free(context);
    if (file)
        fclose(file);
    return ok;
}

bool download_to(struct download *download, const char *path, struct error *err)
{
    struct atomic_file file;
    char digest[65] = "";
    if (!atomic_begin(&file, path, err))
        return false;
    if (request(download, &(struct answer){ 0 }, &file, err) &&
        !digest_file(digest, file.temporary, ftell(file.stream), strlen(download->digest) == 40))
        error_set(err, ERROR_FILE, "%s: cannot read the download back; check the disk", path);
    if (strcmp(digest, download->digest) != 0)
        error_set(err, ERROR_NETWORK, "%s: the download does not match its checksum; try again",
                  download->url);
    return atomic_finish(&file, err);
}
