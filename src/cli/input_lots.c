/* Reads the input's files in turn, and hands their documents on in lots. */
#include "base/file.h"
#include "base/threads.h"
#include "cli/input.h"
#include "data/census.h"
#include "report/terminal.h"

#include <stdlib.h>
#include <string.h>

/* A lot of input lines fills about three of the device's batches, and gives each thread several. */
#define BYTES_PER_BATCH_TOKEN 16
#define BYTES_PER_THREAD 8192
#define BYTES_PER_DOCUMENT 8 /* even an empty line costs two tokens */

struct feed {
    const struct input *input;
    const struct cli *cli;
    documents_handler *handle;
    void *context;
    struct lot lot;
    size_t lot_bytes;
    bool has_warned;
};

static void clear_lot(struct lot *lot)
{
    free(lot->documents.items);
    corpus_free(&lot->texts);
    *lot = (struct lot){ .start = lot->end, .end = lot->end };
}

/* Of lines that look like something else. */
static void warn_of_shape(struct feed *feed)
{
    const struct corpus *texts = &feed->lot.texts;
    const struct document_settings *settings = &feed->input->settings;
    if (feed->has_warned || feed->cli->quiet || settings->field ||
        !feed->cli->command->reads_columns)
        return;
    for (size_t i = 0; i < texts->count && feed->input->has_flags && !feed->has_warned; i++) {
        const struct sentence *text = &texts->items[i];
        const char *next = i + 1 < texts->count ? text[1].text : "";
        if (text->line == 1 && text->is_raw &&
            (feed->has_warned =
                 records_by_name(text->file) || records_are_likely(text->text, next)))
            terminal_note("warning: %s looks like records, but is read as plain text; give --field "
                          "and the name of the key or column to tag",
                          text->file);
    }
    if (!feed->has_warned && texts->count > 0 && texts->items[0].is_raw &&
        (feed->has_warned = corpus_has_tag_columns(texts)))
        terminal_note("warning: %s looks like columns, but each line is read as text; give a file "
                      "named *.conll to keep its words",
                      texts->items[0].file);
}

static bool pass_on(struct feed *feed, struct error *err)
{
    warn_of_shape(feed);
    if (feed->lot.documents.count > 0 && feed->handle(feed->context, &feed->lot, err) &&
        fflush(stdout) != 0)
        file_write_error("stdout", err);
    clear_lot(&feed->lot);
    return !err->failed;
}

static bool add_document(struct feed *feed, const struct document *document, struct error *err)
{
    struct lot *lot = &feed->lot;
    /* A record's other fields take memory but no time. */
    lot->bytes += BYTES_PER_DOCUMENT + strlen(document->sentence.text) +
                  (strlen(document->before) + strlen(document->after)) / 64;
    return list_push(&lot->documents, *document, err) &&
           (document->is_filler || list_push(&lot->texts, document->sentence, err)) &&
           (lot->bytes < feed->lot_bytes || pass_on(feed, err));
}

/* A failure to read goes to `reading`, so that what came before it can still be handled. */
static void read_documents(struct feed *feed, const char *path, struct error *reading,
                           struct error *err)
{
    struct document_reader reader;
    struct document document;
    const double start = feed->lot.end;
    bool has_told = feed->cli->quiet;
    documents_open(&reader, path, feed->input->settings, reading);
    if (feed->input->has_flags)
        reader.lines.encoding_flag = "input-encoding";
    else
        reader.lines.limit = LINE_LIMIT;
    while (!reading->failed && !err->failed &&
           documents_next(&reader, &document, &feed->lot.texts.arena, reading)) {
        if (!has_told && (has_told = reader.header_line > 1))
            terminal_note("note: %s: the header is on line %zu, and nothing above it is tagged",
                          reader.lines.name, reader.header_line);
        feed->lot.end = start + (double)lines_position(&reader.lines);
        if (add_document(feed, &document, err) && !lines_ready(&reader.lines))
            pass_on(feed, err);
    }
    documents_close(&reader);
}

static void read_columns(struct feed *feed, const char *path, struct error *reading,
                         struct error *err)
{
    struct corpus all = { 0 };
    struct names no_types = { 0 };
    struct read_settings settings = feed->cli->reading;
    const double size = (double)path_size(path);
    settings.encoding = feed->input->settings.encoding;
    if (pass_on(feed, err))
        corpus_read(&all, &no_types, path, &settings, READ_WORDS_ONLY, reading);
    for (size_t i = 0; i < all.count && !reading->failed && !err->failed; i++) {
        feed->lot.end += size / (double)all.count;
        add_document(
            feed,
            &(struct document){ all.items[i], "", all.items[i].text, "\n", .field = NOT_FOUND },
            err);
    }
    if (!err->failed)
        pass_on(feed, err);
    corpus_free(&all);
    names_free(&no_types);
}

bool input_each_lot(const struct input *input, const struct cli *cli, documents_handler *handle,
                    void *context, struct error *err)
{
    struct feed feed = { input, cli, handle, context,
                         .lot_bytes = max_size(BYTES_PER_BATCH_TOKEN * cli->dev->batch_tokens,
                                               BYTES_PER_THREAD * threads_count()) };
    struct error reading = { 0 };
    for (size_t i = 0; i < input->files.count && !reading.failed && !err->failed; i++) {
        const char *path = input->files.items[i];
        (input_is_columns(input, cli, path) ? read_columns : read_documents)(&feed, path, &reading,
                                                                             err);
    }
    if (!err->failed)
        pass_on(&feed, err);
    clear_lot(&feed.lot);
    return error_merge(err, &reading);
}

struct lines_handler {
    lot_handler *handle;
    void *context;
};

static bool handle_lines(void *context, const struct lot *lot, struct error *err)
{
    const struct lines_handler *handler = context;
    return handler->handle(handler->context, &lot->texts, err);
}

bool cli_each_lot(const struct cli *cli, lot_handler *handle, void *context, struct error *err)
{
    struct input input = { 0 };
    const bool ok =
        input_open(&input, cli, err) &&
        input_each_lot(&input, cli, handle_lines, &(struct lines_handler){ handle, context }, err);
    input_close(&input);
    return ok;
}
