/* exner serve: tagging over HTTP, with examples that change as it runs, and a page to label in. */
#include "base/file.h"
#include "cli/compute.h"
#include "cli/input.h"
#include "cli/tagging.h"
#include "report/terminal.h"
#include "serve/http.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

struct serve {
    struct tagging_flags flags;
    struct input input;
    struct option_files texts;
    const char *token_file;
    struct http http;

    struct service service;
    struct LIST(struct document) documents;
    struct corpus sentences; /* of those, with all that they point to */
    bool quiet;
};

#define FIELD(name) offsetof(struct serve, name)

/* clang-format off */
static const struct option_spec serve_options[] = {
    { "text", OPTION_FILES, FIELD(texts),
      .help = "texts to label, as tag's INPUT; repeat for more", .placeholder = "INPUT" },
    { "port", OPTION_COUNT, FIELD(http.port), "8000", "0: any that is free", .max = 65535 },
    { "host", OPTION_TEXT, FIELD(http.access.host), "127.0.0.1",
      "to listen on; any but loopback needs a token", .placeholder = "ADDRESS" },
    { "token-file", OPTION_TEXT, FIELD(token_file),
      .help = "holds the token that clients must send; or set EXNER_TOKEN", .placeholder = "FILE" },
    { "allow-host", OPTION_FILES, FIELD(http.access.names),
      .help = "another name that clients call it by; repeat for more", .placeholder = "NAME" },
    { 0 },
};
/* clang-format on */

/* A flag would show it to every user of the machine. */
static bool read_token(struct serve *serve, struct cli *cli, struct error *err)
{
    size_t start = 0, end;
    const char *path = serve->token_file, *text = getenv("EXNER_TOKEN");
    if (path && !(text = file_read(path, &end, &cli->options.arena, err)))
        return false;
    if (!text)
        return true;
    end = text_valid_length(text, strlen(text));
    const bool is_text = text[end] == '\0';
    text_trim(text, &start, &end);
    const char *token = arena_string(&cli->options.arena, text + start, end - start, err);
    serve->http.access.token = token;
    return token && ((is_text && *token && !strpbrk(token, "\r\n")) ||
                     error_set(err, ERROR_SETTING, "%s: give one line of text as the token",
                               path ? path : "EXNER_TOKEN"));
}

static const char *copy(const char *text, struct arena *arena, struct error *err)
{
    return text ? arena_string(arena, text, strlen(text), err) : NULL;
}

/* Keeps what a result is written from. */
static bool keep_document(struct serve *serve, const struct document *given, struct error *err)
{
    struct arena *arena = &serve->sentences.arena;
    if (strlen(given->sentence.text) > REQUEST_TEXT_LIMIT)
        return error_set(err, ERROR_INPUT,
                         "%s:%zu: the text has more than %zu KiB; label it in parts, with "
                         "--unit paragraph or --unit line",
                         given->sentence.file, given->sentence.line, REQUEST_TEXT_LIMIT >> 10);
    struct member *members = arena_alloc(arena, given->n_members, sizeof *members, err);
    for (size_t i = 0; members && i < given->n_members; i++) {
        const struct member *m = &given->members[i];
        members[i] =
            (struct member){ copy(m->name, arena, err), m->json ? NULL : copy(m->value, arena, err),
                             copy(m->json, arena, err) };
    }
    if (!corpus_add(&serve->sentences, &given->sentence, err))
        return false;
    const struct document document = { serve->sentences.items[serve->sentences.count - 1],
                                       .members = members, .n_members = given->n_members,
                                       .error = copy(given->error, arena, err) };
    if (document.error && !serve->quiet)
        terminal_note("skipped %s", document.error);
    return !err->failed && list_push(&serve->documents, document, err);
}

static bool keep_lot(void *context, const struct lot *lot, struct error *err)
{
    for (size_t i = 0; i < lot->documents.count && !err->failed; i++)
        if (!lot->documents.items[i].is_filler)
            keep_document(context, &lot->documents.items[i], err);
    return !err->failed;
}

static bool read_texts(struct serve *serve, struct cli *cli, struct error *err)
{
    cli->operands = (char **)serve->texts.items;
    cli->n_operands = serve->texts.count;
    serve->input.has_flags = true;
    serve->quiet = cli->quiet;
    return serve->texts.count == 0 || (input_open(&serve->input, cli, err) &&
                                       input_each_lot(&serve->input, cli, keep_lot, serve, err));
}

static bool open_tagger(struct serve *serve, struct cli *cli, struct offer *offer,
                        struct error *err)
{
    struct tagging_flags *flags = &serve->flags;
    const struct option_files *files = &flags->examples;
    const char *path = files->count > 0 ? files->items[files->count - 1] : NULL;
    flags->edits_last =
        path && strcmp(path, "-") != 0 && (!path_exists(path) || path_is_plain(path));
    flags->settings.scoring.updatable = true;
    for (size_t i = 0; flags->edits_last && i < serve->input.files.count; i++)
        if (paths_are_one_file(path, serve->input.files.items[i]))
            return error_set(err, ERROR_USAGE, "%s is both the examples and a text; give two files",
                             path);
    if (!tagging_open(flags, cli, err))
        return false;
    *offer = (struct offer){
        .tagger = flags->tagger,
        .engine = &flags->engine,
        .settings = flags->settings.scoring,
        .threads = cli->compute.threads,
        .path = flags->edits_last ? path : NULL,
        .reading = cli->reading,
        .first_id = flags->n_before_last + 1,
        .documents = serve->documents.items,
        .texts = serve->sentences.items,
        .n_texts = serve->documents.count,
        .style = input_record_style(&serve->input),
        .warn = cli->reading.warn,
    };
    return true;
}

static bool announce(const struct serve *serve, const struct cli *cli, struct error *err)
{
    const char *host = serve->http.access.host;
    const bool is_six = strchr(host, ':');
    json_t *url = json_sprintf("http://%s%s%s:%zu/", is_six ? "[" : "", host, is_six ? "]" : "",
                               serve->http.port);
    if (cli->json)
        json_write_line(stdout, json_pack("{sO}", "url", url), err);
    else if (url)
        puts(json_string_value(url));
    json_decref(url);
    fflush(stdout);
    return !err->failed;
}

/* Other threads start with these signals blocked. So one ends the loading at once, and after that
 * only sigwait() gets it. */
static bool listen_and_serve(struct serve *serve, struct cli *cli, struct error *err)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    signal(SIGPIPE, SIG_IGN);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    const bool listens = http_start(&serve->http, err) && cli_start(cli, err);
    pthread_sigmask(SIG_UNBLOCK, &stops, NULL);

    struct offer offer;
    if (!listens || !announce(serve, cli, err) || !read_texts(serve, cli, err) ||
        !open_tagger(serve, cli, &offer, err))
        return false;
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    if (!service_start(&serve->service, offer, err))
        return false;
    if (!cli->quiet)
        terminal_note("ready, with %zu examples and %zu texts to label. Open that address in a "
                      "browser; Ctrl-C stops.",
                      (size_t)serve->service.n_examples, offer.n_texts);
    sigwait(&stops, &(int){ 0 });
    pthread_sigmask(SIG_UNBLOCK, &stops, NULL); /* a second one does not wait */
    return true;
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    struct serve *serve = state;
    serve->http.service = &serve->service;
    const bool ok = read_token(serve, cli, err) && listen_and_serve(serve, cli, err);
    http_stop(&serve->http);
    tagging_close(&serve->flags);
    free(serve->documents.items);
    corpus_free(&serve->sentences);
    input_close(&serve->input);
    return ok;
}

const struct command serve_command = {
    .name = "serve",
    .usage = "[--examples FILE] [--text INPUT] [FLAGS]\n\n"
             "The last --examples file keeps what is labelled, and is made if it is not there.",
    .summary = "label texts in a browser, and tag over HTTP with examples that change as it runs",
    .example = "exner serve --examples mine.txt --text examples/tickets.csv --field message",
    .reads_text = true,
    .reads_columns = true,
    .flags = { { example_options, FIELD(flags) },
               { .specs = serve_options },
               { labels_options, FIELD(flags.settings) },
               { finding_options, FIELD(flags) },
               { input_options, FIELD(input) },
               { bank_options, FIELD(flags) },
               { layer_options, FIELD(flags.choice) },
               { scorer_options, FIELD(flags.settings.scoring) } },
    .state_size = sizeof(struct serve),
    .run = run,
};
