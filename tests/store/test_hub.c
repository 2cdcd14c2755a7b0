/* Downloads, from a stand-in hub that this test serves on the loopback address. */
#include "nn/cpu/cpu.h"
#include "server.h"
#include "support.h"

#include <openssl/sha.h>

#define COMMIT "0123456789abcdef0123456789abcdef01234567"
#define CACHE "cache/models--org--tiny"

enum fault { NONE, CUT, FLIPPED, BUSY, STORE_FAILS, NO_WEIGHTS, NEEDS_TOKEN };

static _Atomic enum fault fault;
static _Atomic int failing_status =
    429; /* of the hub when BUSY, and of its store when STORE_FAILS */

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

static void answer(FILE *client, const char *request)
{
    static char buffer[1 << 17];
    char path[256], hex[65], *body = buffer + 32;
    const char *target = strchr(request, ' ') + 1, *end = strchr(target, ' '), *name = end;
    while (name[-1] != '/')
        name--;
    snprintf(path, sizeof path, TINY "/%.*s", (int)(end - name), name);
    const bool weights = strstr(path, "safetensors"), stored = !strncmp(target, "/store/", 7);
    FILE *file =
        stored || !strncmp(target, "/org/tiny/resolve/main/", 23) ? fopen(path, "rb") : NULL;
    const size_t size = file ? fread(body, 1, sizeof buffer - 32, file) : 0;
    if (file)
        fclose(file);
    name_content(hex, body, size, weights);

    int status = !size || (weights && fault == NO_WEIGHTS) ? 404 : weights && !stored ? 302 : 200;
    if (fault == BUSY || (fault == STORE_FAILS && stored && request[0] == 'G'))
        status = failing_status;
    if (fault == NEEDS_TOKEN && !strstr(request, "Bearer secret"))
        status = 401;
    fprintf(client, "HTTP/1.1 %d X\r\nConnection: close\r\nContent-Length: %zu\r\n", status,
            status == 200 ? size : 0);
    if (status == 302)
        fprintf(client, "Location: /store/model.safetensors\r\nX-Linked-ETag: \"%s\"\r\n", hex);
    if (!stored)
        fprintf(client, "X-Repo-Commit: " COMMIT "\r\nETag: W/\"%s\"\r\n", hex);
    fputs("\r\n", client);
    if (stored && fault == FLIPPED)
        body[size - 1] ^= 1;
    if (status == 200 && request[0] == 'G')
        fwrite(body, 1, stored && fault == CUT ? size / 2 : size, client);
}

static int start_hub(void **state)
{
    (void)state;
    setenv("HF_ENDPOINT", server_start(answer), 1);
    unsetenv("HF_HUB_OFFLINE");
    unsetenv("HF_TOKEN");
    return 0;
}

static bool fetch(const char *name, enum fault with)
{
    fault = with;
    setenv("HF_HOME", temporary("home"), 1);
    setenv("HF_HUB_CACHE", temporary("cache"), 1);
    struct model model;
    const bool ok = model_open(&model, name, (struct progress){ 0 }, &err) &&
                    model_load(&model, cpu_device(), 2, WEIGHTS_PACKED, &err);
    model_free(&model);
    return ok;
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

static void a_bad_download_leaves_nothing(void **state)
{
    (void)state;
    assert_refused(fetch("org/typo", NONE), "org/typo: no such file or folder here");
    const int statuses[] = { 404, 500, 429 };
    for (size_t i = 0; i < COUNT(statuses); i++) {
        failing_status = statuses[i];
        assert_refused(fetch("org/tiny", BUSY), format("HTTP %d", statuses[i]));
    }
    assert_refused(fetch("org/tiny", NO_WEIGHTS), "has no model.safetensors");
    for (size_t i = 0; i < COUNT(statuses); i++) {
        failing_status = statuses[i];
        assert_refused(fetch("org/tiny", STORE_FAILS), format("error: %d", statuses[i]));
    }
    assert_refused(fetch("org/tiny", CUT), "the download failed");
    assert_refused(fetch("org/tiny", FLIPPED), "does not match its checksum");
    assert_int_equal(count_files(temporary("cache")), 1);
    assert_int_equal(count_files(temporary(CACHE "/blobs")), 2);
    assert_ok(fetch("org/tiny", NONE));
}

static void a_saved_token_is_sent(void **state)
{
    (void)state;
    assert_refused(fetch("org/tiny", NEEDS_TOKEN), "set HF_TOKEN");
    write_text("home/token", "secret\n");
    assert_ok(fetch("org/tiny", NEEDS_TOKEN));
}

static void paths_are_not_hub_names(void **state)
{
    (void)state;
    const char *names[] = {
        "../x", "/x", "./x", "a/b/c", "a/..", "a b", "a/", "runs/last.h5", "a?b"
    };
    for (size_t i = 0; i < COUNT(names); i++)
        assert_refused(fetch(names[i], BUSY), "no such file or folder; give");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(downloads_once_into_pythons_layout),
        TEST(offline_uses_only_the_cache),
        TEST(a_bad_download_leaves_nothing),
        TEST(a_saved_token_is_sent),
        TEST(paths_are_not_hub_names),
    };
    return cmocka_run_group_tests(tests, start_hub, server_stop);
}
