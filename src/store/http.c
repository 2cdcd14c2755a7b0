#include "store/http.h"

#include "base/version.h"
#include "store/hub_settings.h"

#include <ctype.h>
#include <curl/curl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* As in huggingface_hub: five more tries, after 1, 2, 4, 8 and 8 seconds. */
#define MOST_RETRIES 5
#define LONGEST_BACK_OFF 8.0
#define LONGEST_WAIT 600.0 /* that the server may ask for */

/* Tools differ in which they read, and so a machine may have several that differ. */
static const char *const certificate_variables[] = { "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE",
                                                     "CURL_CA_BUNDLE", "SSL_CERT_DIR" };

/* One try. */
struct transfer {
    const struct request *request;
    FILE *body; /* NULL for HEAD */
    struct error *err;

    struct answer answer;
    char etag[65];
    off_t offset; /* of the answer's first byte in the file */
    CURLcode code;
    bool has_connected;
    char problem[CURL_ERROR_SIZE];
};

/* NULL if the line is another header. */
static const char *value_of(const char *line, const char *name)
{
    const size_t length = strlen(name);
    return strncasecmp(line, name, length) == 0 ? line + length + strspn(line + length, " ") : NULL;
}

/* Keeps 40 or 64 hex digits. Nothing else from a server becomes part of a path. */
static void take_hex(char *to, size_t size, const char *value)
{
    if (!value)
        return;
    value += strspn(value, "W/\""); /* a weak tag is W/"..." */
    const size_t length = strspn(value, "0123456789abcdef");
    if ((length == 40 || length == 64) && length < size && strchr("\"\r\n", value[length]))
        snprintf(to, size, "%.*s", (int)length, value);
}

static void take_text(char *to, size_t size, const char *value)
{
    for (size_t i = 0; value && i + 1 < size && value[i] >= ' ' && value[i] <= '~'; i++)
        to[i] = value[i], to[i + 1] = '\0';
}

/* Retry-After has seconds or a date. The hub's own limit reads `RateLimit: "api";r=0;t=55`. */
static void take_wait(struct transfer *transfer, const char *line)
{
    const char *after = value_of(line, "retry-after:"), *limit = value_of(line, "ratelimit:");
    const char *reset = limit ? strstr(limit, ";r=0;t=") : NULL;
    if (reset)
        transfer->answer.wait = (double)strtoul(reset + strlen(";r=0;t="), NULL, 10) + 1;
    else if (after && isdigit((unsigned char)*after))
        transfer->answer.wait = (double)strtoul(after, NULL, 10);
    else if (after && curl_getdate(after, NULL) > 0)
        transfer->answer.wait = fmax(difftime(curl_getdate(after, NULL), time(NULL)), 0);
}

static size_t on_header(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct answer *answer = &transfer->answer;
    char line[256];
    snprintf(line, sizeof line, "%.*s", (int)(size * count), bytes);
    if (value_of(line, "HTTP/")) {
        answer->status = strtol(line + strcspn(line, " "), NULL, 10);
        transfer->etag[0] = '\0'; /* that of a redirect is not the file's */
    }
    take_hex(answer->commit, sizeof answer->commit, value_of(line, "x-repo-commit:"));
    take_hex(answer->digest, sizeof answer->digest, value_of(line, "x-linked-etag:"));
    take_hex(transfer->etag, sizeof transfer->etag, value_of(line, "etag:"));
    take_text(answer->code, sizeof answer->code, value_of(line, "x-error-code:"));
    take_text(answer->message, sizeof answer->message, value_of(line, "x-error-message:"));
    take_wait(transfer, line);
    return size * count;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    const long status = transfer->answer.status;
    if (status == 200 && transfer->offset > 0 && fseeko(transfer->body, 0, SEEK_SET) != 0)
        return 0;
    if (status == 200)
        transfer->offset = 0;
    return status == 200 || status == 206 ? fwrite(bytes, 1, size * count, transfer->body)
                                          : size * count;
}

/* Anything but 0 ends the transfer. */
static int on_progress(void *context, curl_off_t total, curl_off_t done, curl_off_t to_send,
                       curl_off_t sent)
{
    (void)to_send, (void)sent;
    const struct transfer *transfer = context;
    const struct request *request = transfer->request;
    return total > 1 << 20 &&
           !progress_report(request->progress, request->task, (double)(transfer->offset + done),
                            (double)(transfer->offset + total), transfer->err);
}

static void set_body(CURL *curl, struct transfer *transfer)
{
    char range[32];
    snprintf(range, sizeof range, "%lld-", (long long)(transfer->offset = ftello(transfer->body)));
    curl_easy_setopt(curl, CURLOPT_RANGE, transfer->offset > 0 ? range : NULL);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

/* `certificates` is a file, or folders with colons between; or NULL for the system's. */
static void perform(struct transfer *transfer, const char *certificates)
{
    const struct request *request = transfer->request;
    *transfer = (struct transfer){ request, transfer->body, transfer->err, .answer.wait = -1,
                                   .code = CURLE_FAILED_INIT };
    CURL *curl = curl_easy_init();
    if (!curl)
        return;
    const long silence =
        strtol(hub_setting(transfer->body ? "HF_HUB_DOWNLOAD_TIMEOUT" : "HF_HUB_ETAG_TIMEOUT", ""),
               NULL, 10);
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "exner/" EXNER_VERSION);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 30L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME,
                     silence <= 0     ? 60
                     : silence < 3600 ? silence
                                      : 3600);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->problem);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)!transfer->body);
    if (transfer->body)
        set_body(curl, transfer);
    if (request->token) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, request->token);
    }
    if (certificates) {
        const bool is_folder = path_is_folder(certificates) || strchr(certificates, ':');
        curl_easy_setopt(curl, is_folder ? CURLOPT_CAPATH : CURLOPT_CAINFO, certificates);
        curl_easy_setopt(curl, is_folder ? CURLOPT_PROXY_CAPATH : CURLOPT_PROXY_CAINFO,
                         certificates);
    }
    transfer->code = curl_easy_perform(curl);
    curl_off_t connect_time = 0;
    curl_easy_getinfo(curl, CURLINFO_CONNECT_TIME_T, &connect_time);
    transfer->has_connected = connect_time > 0;
    curl_easy_cleanup(curl);
}

static bool is_untrusted(const struct transfer *transfer)
{
    return transfer->code == CURLE_PEER_FAILED_VERIFICATION ||
           transfer->code == CURLE_SSL_CACERT_BADFILE;
}

static void perform_trusting_any(struct transfer *transfer)
{
    bool has_tried = false;
    for (size_t i = 0; i < COUNT(certificate_variables); i++) {
        const char *path = hub_setting(certificate_variables[i], NULL);
        if (path && (!has_tried || is_untrusted(transfer)))
            perform(transfer, path);
        has_tried |= path != NULL;
    }
    if (!has_tried || is_untrusted(transfer))
        perform(transfer, NULL);
}

/* A machine that has no network should hear so at once, so a first request needs a connection. */
static bool may_pass(const struct transfer *transfer)
{
    const long status = transfer->answer.status;
    switch (transfer->code) {
    case CURLE_OK:
        return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
        return transfer->body || transfer->has_connected;
    case CURLE_PARTIAL_FILE:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return true;
    default:
        return false;
    }
}

static bool wait_to_retry(const struct transfer *transfer, double seconds, struct error *err)
{
    char task[PATH_MAX];
    snprintf(task, sizeof task, "%s failed, waiting %.0f s to try again", transfer->request->task,
             seconds);
    const double start = clock_seconds();
    for (double done = 0;
         progress_report(transfer->request->progress, task, done, seconds, err) && done < seconds;
         done = clock_seconds() - start)
        usleep(100000);
    return !err->failed;
}

static bool report_failure(const struct transfer *transfer, struct error *err)
{
    const char *url = transfer->request->url;
    const char *problem =
        *transfer->problem ? transfer->problem : curl_easy_strerror(transfer->code);
    if (is_untrusted(transfer))
        return error_set(err, ERROR_NETWORK,
                         "%s: the server's certificate is not trusted (%s); behind a company's "
                         "proxy, set SSL_CERT_FILE to the PEM file of its certificates",
                         url, problem);
    return error_set(err, ERROR_NETWORK,
                     "%s: the download failed (%s); check the network and try again", url, problem);
}

/* A try that got further into the file than any before it is repeated at once, and is not counted.
 */
bool http_get(struct answer *answer, FILE *body, const struct request *request, struct error *err)
{
    struct transfer transfer = { request, body, .err = err };
    off_t furthest = body ? ftello(body) : 0;
    for (int n_retries = 0; !err->failed;) {
        perform_trusting_any(&transfer);
        if (!may_pass(&transfer) || transfer.answer.wait > LONGEST_WAIT)
            break;
        if (body && ftello(body) > furthest) {
            furthest = ftello(body);
            n_retries = 0;
        } else if (n_retries++ == MOST_RETRIES) {
            break;
        } else {
            const double back_off = fmin(ldexp(1, n_retries - 1), LONGEST_BACK_OFF);
            wait_to_retry(&transfer, transfer.answer.wait < 0 ? back_off : transfer.answer.wait,
                          err);
        }
    }
    *answer = transfer.answer;
    if (!*answer->digest)
        memcpy(answer->digest, transfer.etag, sizeof answer->digest);
    return !err->failed && (transfer.code == CURLE_OK || report_failure(&transfer, err));
}

bool http_head(struct answer *answer, const struct request *request, struct error *err)
{
    return http_get(answer, NULL, request, err);
}

bool http_refuse(const struct answer *answer, const struct request *request, struct error *err)
{
    char cure[64] = "try again later";
    if (answer->status == 401 || answer->status == 403)
        snprintf(cure, sizeof cure, "check that no proxy blocks the hosts of the hub's files");
    else if (answer->wait > LONGEST_WAIT)
        snprintf(cure, sizeof cure, "try again in %.0f minutes", ceil(answer->wait / 60));
    return error_set(err, ERROR_NETWORK, "%s: the hub answered HTTP %ld%s%s; %s%s", request->url,
                     answer->status, *answer->message ? ", " : "", answer->message, cure,
                     answer->status == 429 && !request->token ? ", or set HF_TOKEN" : "");
}
