/* Downloads, from a stand-in hub that this test serves on the loopback address. */
#include "base/file.h"
#include "base/text.h"
#include "server.h"
#include "shell.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <pwd.h>
#include <unistd.h>

#define COMMIT "0123456789abcdef0123456789abcdef01234567"
#define NEWER "fedcba9876543210fedcba9876543210fedcba98"
#define CACHE "cache/models--org--tiny"
#define NO_WAIT "Retry-After: 0\r\n"

/* How the stand-in behaves. Zeroed, it serves org/tiny at COMMIT. */
static struct hub {
    int status;          /* of its next answers */
    size_t n_failures;   /* how many of them; 0 for all */
    bool only_store;     /* only in fetching the weights */
    const char *headers; /* of those answers */
    size_t cut;          /* bytes of the weights after which a response ends */
    bool ignores_range, flips, lacks_weights;
    const char *token; /* any other is refused */
    bool is_private;
    bool is_sharded;               /* it serves the tiny DistilBERT */
    bool has_moved, has_forgotten; /* main is at NEWER; COMMIT is gone */

    size_t n_requests, n_failed, weights_sent, resumed_at;
} hub;

/* These stand in for libc's, in the code under test. */
static bool lacks_links;

/* As on a cluster whose locks hold only within each machine. */
int flock(int descriptor, int operation)
{
    (void)descriptor, (void)operation;
    return 0;
}

int symlink(const char *target, const char *path)
{
    errno = EPERM;
    return lacks_links ? -1 : symlinkat(target, AT_FDCWD, path);
}

int getpwuid_r(uid_t id, struct passwd *entry, char *room, size_t size, struct passwd **user)
{
    (void)id, (void)entry, (void)room, (void)size;
    *user = NULL;
    return 0;
}

/* As the real hub names them: large files by SHA-256, and the rest as Git blobs. */
static void name_content(char hex[65], char *body, size_t size, bool large)
{
    unsigned char digest[32];
    char prefix[32];
    const size_t length = (size_t)sprintf(prefix, "blob %zu", size) + 1;
    if (large)
        SHA256((unsigned char *)body, size, digest);
    else
        SHA1(memcpy(body - length, prefix, length), length + size, digest);
    for (size_t i = 0; i < (large ? 32 : 20); i++)
        sprintf(hex + 2 * i, "%02x", digest[i]);
}

static void refuse(FILE *client, int status, const char *headers)
{
    fprintf(client, "HTTP/1.1 %d X\r\nConnection: close\r\nContent-Length: 4\r\n%s\r\noops", status,
            headers ? headers : "");
}

static void send_weights(FILE *client, const char *request, char *body, size_t size)
{
    const char *range = hub.ignores_range ? NULL : strstr(request, "Range: bytes=");
    const size_t first = hub.resumed_at = range ? strtoul(range + 13, NULL, 10) : 0;
    if (first >= size) {
        refuse(client, 416, NULL);
        return;
    }
    fprintf(client, "HTTP/1.1 %d X\r\nConnection: close\r\nContent-Length: %zu\r\n\r\n",
            range ? 206 : 200, size - first);
    if (hub.flips)
        body[size - 1] ^= 1;
    if (request[0] == 'G')
        hub.weights_sent +=
            fwrite(body + first, 1, min_size(size - first, hub.cut ? hub.cut : size), client);
}

/* NULL if there is no such revision. */
static const char *commit_of(const char *revision)
{
    if (!strcmp(revision, "main"))
        return hub.has_moved ? NEWER : COMMIT;
    if (!strcmp(revision, "refs%2Fpr%2F1"))
        return NEWER;
    return !strcmp(revision, COMMIT) && !hub.has_forgotten ? COMMIT : NULL;
}

static void answer(FILE *client, const char *request)
{
    static char buffer[1 << 17];
    char revision[64] = "", name[64] = "", path[256], hex[65], *body = buffer + 32;
    const bool stored = sscanf(request, "%*s /store/%63s", name) == 1;
    sscanf(request, "%*s /org/tiny/resolve/%63[^/]/%63s", revision, name);
    snprintf(path, sizeof path, "%s/%s",
             hub.is_sharded ? "tests/fixtures/families/distilbert" : TINY, name);
    const bool weights = text_ends_with(name, ".safetensors");
    FILE *file = weights && hub.lacks_weights ? NULL : fopen(path, "rb");
    const size_t size = file ? fread(body, 1, sizeof buffer - 32, file) : 0;
    if (file)
        fclose(file);
    name_content(hex, body, size, weights);
    const char *token = strstr(request, "Bearer "), *commit = commit_of(revision);

    hub.n_requests++;
    if (hub.status && (!hub.only_store || (stored && request[0] == 'G')) &&
        (!hub.n_failures || hub.n_failed < hub.n_failures)) {
        hub.n_failed++;
        refuse(client, hub.status, hub.headers);
    } else if (token && (!hub.token || strcspn(token + 7, "\r") != strlen(hub.token) ||
                         strncmp(token + 7, hub.token, strlen(hub.token)) != 0)) {
        refuse(client, 401, "X-Error-Message: Invalid credentials in Authorization header\r\n");
    } else if (!*name || (hub.is_private && !token)) {
        refuse(client, 401, "X-Error-Code: RepoNotFound\r\n");
    } else if (stored) {
        send_weights(client, request, body, size);
    } else if (!commit) {
        refuse(client, 404, "X-Error-Code: RevisionNotFound\r\n");
    } else {
        fprintf(
            client,
            "HTTP/1.1 %d X\r\nConnection: close\r\nContent-Length: %zu\r\nX-Repo-Commit: %s\r\n",
            !size     ? 404
            : weights ? 302
                      : 200,
            weights ? 0 : size, commit);
        if (size && weights)
            fprintf(client, "Location: /store/%s\r\n", name);
        fprintf(client,
                !size     ? "X-Error-Code: EntryNotFound\r\n\r\n"
                : weights ? "X-Linked-ETag: \"%s\"\r\n\r\n"
                          : "ETag: W/\"%s\"\r\n\r\n",
                hex);
        fwrite(body, 1, request[0] == 'G' && !weights ? size : 0, client);
    }
}

static const char *endpoint;

static int start_hub(void **state)
{
    (void)state;
    endpoint = server_start(answer);
    return 0;
}

static int begin(void **state)
{
    static const char *const unset[] = {
        "HF_HUB_OFFLINE",
        "HF_TOKEN",
        "HUGGING_FACE_HUB_TOKEN",
        "HF_TOKEN_PATH",
        "HOME",
        "XDG_CACHE_HOME",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN",
        "HUGGINGFACE_HUB_CACHE",
        "SSL_CERT_FILE",
        "SSL_CERT_DIR",
        "CURL_CA_BUNDLE",
        "REQUESTS_CA_BUNDLE",
    };
    for (size_t i = 0; i < COUNT(unset); i++)
        unsetenv(unset[i]);
    lacks_links = false;
    return test_begin(state) || setenv("HF_ENDPOINT", endpoint, 1) ||
           setenv("HF_HOME", temporary("home"), 1) || setenv("HF_HUB_CACHE", temporary("cache"), 1);
}

#define HUB_TEST(function) cmocka_unit_test_setup_teardown(function, begin, test_end)

static double last_wait;

/* Cancels at the first wait that is longer than a test should take. */
static bool watch(void *context, const char *task, double done, double total)
{
    (void)context, (void)done;
    if (strstr(task, "to try again"))
        last_wait = total;
    return !strstr(task, "to try again") || total <= 1;
}

static bool fetch_from(const char *name, struct hub behaviour)
{
    hub = behaviour;
    last_wait = -1;
    struct model model;
    const bool ok = model_open(&model, name, (struct progress){ .update = watch }, &err) &&
                    model_load(&model, cpu_device(), 2, WEIGHTS_PACKED, &err);
    model_free(&model);
    return ok;
}

#define fetch(name, ...) fetch_from(name, (struct hub){ __VA_ARGS__ })
#define NONE 0
#define BUSY .status = 503, .headers = NO_WAIT

static void empty_cache(void)
{
    assert_runs("rm -rf $T/cache", "");
}

static size_t weights_size(void)
{
    return path_size(TINY "/model.safetensors");
}

static void downloads_once_into_pythons_layout(void **state)
{
    (void)state;
    assert_ok(fetch("org/tiny", NONE));
    assert_string_equal(read_file(temporary(CACHE "/refs/main"), NULL), COMMIT);
    assert_string_equal(read_file(temporary(CACHE "/snapshots/" COMMIT "/vocab.txt"), NULL),
                        read_file(TINY "/vocab.txt", NULL));
    assert_int_equal(count_files(temporary(CACHE "/blobs")), 3);
    assert_ok(fetch("org/tiny", BUSY));
}

static void offline_uses_only_the_cache(void **state)
{
    (void)state;
    setenv("HF_HUB_OFFLINE", "1", 1);
    const bool before = fetch("org/tiny", NONE);
    unsetenv("HF_HUB_OFFLINE");
    assert_refused(before, "HF_HUB_OFFLINE forbids");
    assert_ok(fetch("org/tiny", NONE));
    setenv("HF_HUB_OFFLINE", "1", 1);
    const bool after = fetch("org/tiny", BUSY);
    unsetenv("HF_HUB_OFFLINE");
    assert_ok(after);
}

static void a_failure_that_may_pass_is_tried_again(void **state)
{
    (void)state;
    const int statuses[] = { 408, 429, 500, 502, 503, 504 };
    for (size_t i = 0; i < 2 * COUNT(statuses); i++, empty_cache()) {
        const int status = statuses[i / 2];
        assert_refused(fetch("org/tiny", status, 6, .only_store = i % 2, NO_WAIT),
                       format("HTTP %d", status));
        assert_ok(fetch("org/tiny", status, 5, .only_store = i % 2, NO_WAIT));
        assert_int_equal(hub.n_failed, 5);
    }
    assert_refused(fetch("org/tiny", 400, .headers = "X-Error-Message: Not so\r\n"),
                   "HTTP 400, Not so");
    assert_int_equal(hub.n_requests, 1);
}

static void the_wait_doubles_unless_the_server_names_one(void **state)
{
    (void)state;
    assert_refused(fetch("org/tiny", .status = 502), "cancelled");
    assert_true(last_wait == 2 && hub.n_requests == 2);
    assert_refused(fetch("org/tiny", 429, .headers = "Retry-After: 30\r\n"), "waiting 30 s");
    assert_refused(fetch("org/tiny", 429, .headers = "RateLimit: \"api\";r=0;t=55\r\n"),
                   "waiting 56 s");
    assert_refused(
        fetch("org/tiny", 429, .headers = "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT\r\n"),
        " minutes, or set HF_TOKEN");
    assert_true(last_wait < 0 && hub.n_requests == 1);
}

static void a_cut_download_is_resumed(void **state)
{
    (void)state;
    assert_ok(fetch("org/tiny", .cut = weights_size() / 20));
    assert_true(hub.weights_sent == weights_size() && hub.resumed_at > 0 && last_wait < 0);
}

/* Leaves the start of the weights in an otherwise whole cache, and gives that file's name. */
static const char *abandon_download(void)
{
    empty_cache();
    assert_refused(fetch("org/tiny", .cut = 1000, .ignores_range = true), "cancelled");
    assert_runs("printf %s $T/" CACHE "/blobs/*.tmp", "");
    assert_int_equal(path_size(out), 1000);
    return out;
}

static void the_next_run_goes_on_from_a_killed_download(void **state)
{
    (void)state;
    static const struct {
        const char *harm;
        bool ignores_range;
        long extra; /* bytes sent, beyond those of the file */
    } cases[] = {
        { "true", false, -1000 },
        { "true", true, 0 },
        { "yes | head -c 200000 >$F", false, 0 },
        { "yes | head -c 200000 >$F", true, 0 },
        { "head -c 10 $F >${F%.*.tmp}.4242.tmp; chmod 444 $F", false, -1000 },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_runs(format("F=%s; %s", abandon_download(), cases[i].harm), "");
        assert_ok(fetch("org/tiny", .ignores_range = cases[i].ignores_range));
        assert_int_equal(hub.weights_sent, weights_size() + cases[i].extra);
        assert_int_equal(count_files(temporary(CACHE "/blobs")), 3);
    }
    assert_runs(format("cp " TINY "/model.safetensors %s", abandon_download()), "");
    assert_ok(fetch("org/tiny", NONE));
    assert_int_equal(hub.weights_sent, 0);
}

static void several_processes_download_a_file_once(void **state)
{
    (void)state;
    hub = (struct hub){ .cut = 4000 };
    assert_runs("for i in 1 2 3 4; do $EXNER encode --model org/tiny $T/in | wc -l & done; wait",
                "hi");
    assert_string_equal(out, "1\n1\n1\n1\n");
    assert_int_equal(hub.weights_sent, weights_size());
    assert_int_equal(count_files(temporary(CACHE "/blobs")), 3);
}

static bool let_another_finish(void *context, const char *task, double done, double total)
{
    (void)context, (void)done, (void)total;
    if (strstr(task, "to try again"))
        assert_runs("$EXNER encode --model org/tiny $T/in", "hi");
    return true;
}

static void a_download_needs_no_lock(void **state)
{
    (void)state;
    hub = (struct hub){ 503, 1, .only_store = true, NO_WAIT };
    struct model model;
    assert_ok(
        model_open(&model, "org/tiny", (struct progress){ .update = let_another_finish }, &err) &&
        model_load(&model, cpu_device(), 2, WEIGHTS_PACKED, &err));
    model_free(&model);
    assert_int_equal(hub.weights_sent, 2 * weights_size());
    assert_int_equal(count_files(temporary(CACHE "/blobs")), 3);
}

static void a_bad_download_leaves_nothing(void **state)
{
    (void)state;
    assert_refused(fetch("org/typo", NONE), "org/typo: no such file or folder here");
    assert_refused(fetch("org/tiny", .lacks_weights = true), "has no model.safetensors");
    assert_refused(fetch("org/tiny", 404, .only_store = true), "HTTP 404");
    assert_int_equal(count_files(temporary(CACHE "/blobs")), 2);
    assert_refused(fetch("org/tiny", 403, .only_store = true), "no proxy blocks");
    assert_refused(fetch("org/tiny", .flips = true), "does not match its checksum");
    assert_int_equal(count_files(temporary("cache")), 1);
    assert_int_equal(count_files(temporary(CACHE "/blobs")), 2);
    assert_ok(fetch("org/tiny", NONE));
}

static void a_token_is_sent_whole_and_left_out_if_it_has_expired(void **state)
{
    (void)state;
    const char *token = format("hf_%02000d", 7);
    assert_refused(fetch("org/tiny", .token = token, .is_private = true), "set HF_TOKEN");
    write_text("home/token", "\xff\xfeh");
    assert_ok(fetch("org/tiny", NONE));
    empty_cache();
    write_text("home/token", format("\ufeff %s \r\n", token));
    assert_ok(fetch("org/tiny", .token = token, .is_private = true));
    empty_cache();
    assert_refused(fetch("org/tiny", .is_private = true),
                   format("refuses the token in %s", temporary("home/token")));
    assert_ok(fetch("org/tiny", NONE));

    const char *const variables[][2] = { { "HF_TOKEN_PATH", write_text("saved", "one") },
                                         { "HUGGING_FACE_HUB_TOKEN", "two" },
                                         { "HF_TOKEN", "three\n" } };
    for (size_t i = 0; i < COUNT(variables); i++) {
        empty_cache();
        setenv(variables[i][0], variables[i][1], 1);
        assert_ok(fetch("org/tiny", .token = ((const char *[]){ "one", "two", "three" })[i],
                        .is_private = true));
    }
    setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1", 1);
    empty_cache();
    assert_refused(fetch("org/tiny", .token = "three", .is_private = true), "set HF_TOKEN");
}

static void each_variable_of_certificates_is_honoured(void **state)
{
    (void)state;
    static const char *const variables[] = { "SSL_CERT_FILE", "CURL_CA_BUNDLE",
                                             "REQUESTS_CA_BUNDLE" };
    server_certify(temporary("other.pem"));
    setenv("HF_ENDPOINT", server_certify(temporary("own.pem")), 1);
    assert_refused(fetch("org/tiny", NONE), "set SSL_CERT_FILE");
    for (size_t i = 0; i < COUNT(variables); i++, empty_cache()) {
        setenv(variables[i], temporary("own.pem"), 1);
        assert_ok(fetch("org/tiny", NONE));
        setenv(variables[i], temporary("other.pem"), 1);
    }
    assert_refused(fetch("org/tiny", NONE), "certificate is not trusted");
    assert_int_equal(hub.n_requests, 0);
}

static void a_revision_follows_the_name(void **state)
{
    (void)state;
    assert_ok(fetch("org/tiny@" COMMIT, .has_moved = true));
    assert_false(path_exists(temporary(CACHE "/refs")));
    assert_ok(fetch("org/tiny@refs/pr/1", NONE));
    assert_string_equal(read_file(temporary(CACHE "/refs/refs/pr/1"), NULL), NEWER);
    assert_int_equal(hub.weights_sent, 0);
    assert_int_equal(count_files(temporary(CACHE "/snapshots")), 2);
    assert_ok(fetch("org/tiny@" COMMIT, BUSY) && fetch("org/tiny@refs/pr/1", BUSY));
    assert_refused(fetch("org/tiny@v9", NONE), "no revision 'v9'");
}

static void a_stale_commit_is_completed_or_named(void **state)
{
    (void)state;
    assert_refused(fetch("org/tiny", .lacks_weights = true), "has no model.safetensors");
    assert_refused(fetch("org/tiny", .has_moved = true, .has_forgotten = true),
                   format("01234567, of which the hub gives no model.safetensors; delete %s",
                          temporary(CACHE "/refs/main")));
    assert_ok(fetch("org/tiny", .has_moved = true));
    assert_int_equal(count_files(temporary(CACHE "/snapshots")), 1);
    assert_runs("rm $T/" CACHE "/refs/main", "");
    assert_ok(fetch("org/tiny", .has_moved = true, .has_forgotten = true));
    assert_runs("rm -r $T/" CACHE "/snapshots", "");
    assert_ok(fetch("org/tiny", NONE));
    assert_string_equal(read_file(temporary(CACHE "/refs/main"), NULL), COMMIT);
}

static void a_gated_model_says_so(void **state)
{
    (void)state;
    assert_refused(fetch("org/tiny", 401, .headers = "X-Error-Code: GatedRepo\r\n"), "is gated");
    setenv("HF_TOKEN", "a", 1);
    assert_refused(fetch("org/tiny", 403, .headers = "X-Error-Code: GatedRepo\r\n"),
                   "accept its terms");
}

static void a_cache_that_cannot_be_written_names_its_variable(void **state)
{
    (void)state;
    unsetenv("HF_HUB_CACHE");
    unsetenv("HF_HOME");
    assert_refused(fetch("org/tiny", NONE), "no home folder to keep models in; set HF_HOME");
    setenv("HOME", "/proc", 1);
    assert_refused(fetch("org/tiny", NONE), "which HF_HOME can move: /proc/.cache: cannot create");
    setenv("HOME", temporary("."), 1);
    setenv("HF_HOME", "~/models", 1);
    assert_ok(fetch("org/tiny", NONE));
    assert_true(path_exists(temporary("models/hub/models--org--tiny/refs/main")));
}

static void a_file_system_needs_no_links(void **state)
{
    (void)state;
    lacks_links = true;
    assert_ok(fetch("org/tiny", NONE));
    assert_int_equal(count_files(temporary(CACHE "/blobs")), 0);
    assert_ok(fetch("org/tiny", BUSY));
}

static void shards_are_fetched_and_then_need_no_network(void **state)
{
    (void)state;
    assert_ok(fetch("org/tiny", .is_sharded = true));
    assert_true(
        path_exists(temporary(CACHE "/snapshots/" COMMIT "/model-00003-of-00003.safetensors")));
    assert_ok(fetch("org/tiny", .is_sharded = true));
    assert_int_equal(hub.n_requests, 0);
    assert_runs("rm $T/" CACHE "/snapshots/*/model-00002*", "");
    assert_ok(fetch("org/tiny", .is_sharded = true));
    assert_true(hub.n_requests > 0);
}

static void a_tokenizer_that_exner_lacks_is_refused(void **state)
{
    (void)state;
    const char *folder = copy_tiny("m");
    write_text("m/tokenizer_config.json", "{\"tokenizer_class\": \"BertJapaneseTokenizer\"}");
    assert_refused(fetch(folder, BUSY),
                   "tokenizer_config.json: its tokenizer_class is BertJapaneseTokenizer");
    write_text("m/tokenizer_config.json", "{\"tokenizer_class\": \"ElectraTokenizerFast\"}");
    assert_ok(fetch(folder, BUSY));
    write_text("m/config.json", format("{\"tokenizer_class\": \"RoFormerTokenizer\", %s",
                                       read_file(TINY "/config.json", NULL) + 1));
    assert_ok(fetch(folder, BUSY));
    write_text("m/tokenizer_config.json", "{}");
    assert_refused(fetch(folder, BUSY), "config.json: its tokenizer_class is RoFormerTokenizer");
}

static void paths_are_not_hub_names(void **state)
{
    (void)state;
    const char *names[] = { "../x",         "/x",  "./x", "a/b/c", "a/..",     "a b",   "a/",
                            "runs/last.h5", "a?b", "a@",  "a@..",  "a@b/../c", "a@b@c", "@a" };
    for (size_t i = 0; i < COUNT(names); i++)
        assert_refused(fetch(names[i], BUSY), "no such file or folder; give");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HUB_TEST(downloads_once_into_pythons_layout),
        HUB_TEST(offline_uses_only_the_cache),
        HUB_TEST(a_failure_that_may_pass_is_tried_again),
        HUB_TEST(the_wait_doubles_unless_the_server_names_one),
        HUB_TEST(a_cut_download_is_resumed),
        HUB_TEST(the_next_run_goes_on_from_a_killed_download),
        HUB_TEST(several_processes_download_a_file_once),
        HUB_TEST(a_download_needs_no_lock),
        HUB_TEST(a_bad_download_leaves_nothing),
        HUB_TEST(a_token_is_sent_whole_and_left_out_if_it_has_expired),
        HUB_TEST(each_variable_of_certificates_is_honoured),
        HUB_TEST(a_revision_follows_the_name),
        HUB_TEST(a_stale_commit_is_completed_or_named),
        HUB_TEST(a_gated_model_says_so),
        HUB_TEST(a_cache_that_cannot_be_written_names_its_variable),
        HUB_TEST(a_file_system_needs_no_links),
        HUB_TEST(shards_are_fetched_and_then_need_no_network),
        HUB_TEST(a_tokenizer_that_exner_lacks_is_refused),
        HUB_TEST(paths_are_not_hub_names),
    };
    return cmocka_run_group_tests(tests, start_hub, server_stop);
}
