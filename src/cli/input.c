#include "cli/input.h"

#include "base/file.h"
#include "base/lines.h"
#include "base/text.h"
#include "base/threads.h"
#include "report/terminal.h"

#include <string.h>

/* A lot of input lines fills about three of the device's batches, and gives each thread several. */
#define BYTES_PER_BATCH_TOKEN 16
#define BYTES_PER_THREAD 8192

const char *cli_input(const struct cli *cli)
{
    return cli->n_operands > 0 ? cli->operands[0] : "-";
}

bool cli_reads_stdin(const struct cli *cli)
{
    return cli->n_operands > 0 ? strcmp(cli->operands[0], "-") == 0 : cli->command->reads_stdin;
}

bool cli_check_input(const struct cli *cli, struct error *err)
{
    const char *path = cli_input(cli);
    return (path[0] == '-' && !path[1]) || path_exists(path) ||
           error_set(err, ERROR_FILE,
                     "%s: no such file; INPUT is a file of text, and stdin if left out", path);
}

/* False at the end of the input, or on failure. */
static bool read_lot(struct corpus *lot, struct lines *lines, size_t limit, struct error *err)
{
    bool more = true;
    for (size_t bytes = 0; more && bytes < limit && (bytes == 0 || lines_ready(lines));) {
        more = lines_next(lines, err);
        const struct sentence sentence = { lines->text, .file = lines->name, .line = lines->number,
                                           .is_raw = true };
        more = more && corpus_add(lot, &sentence, err);
        bytes += lines->length + 8; /* even an empty line costs two tokens */
    }
    return more;
}

static size_t lot_bytes(const struct cli *cli)
{
    return max_size(BYTES_PER_BATCH_TOKEN * cli->dev->batch_tokens,
                    BYTES_PER_THREAD * threads_count());
}

static bool pass_on(const struct corpus *lot, lot_handler *handle, void *context, struct error *err)
{
    return lot->count == 0 ||
           (handle(context, lot, err) && (fflush(stdout) == 0 || file_write_error("stdout", err)));
}

static bool each_line(const struct cli *cli, lot_handler *handle, void *context, struct error *err)
{
    struct lines lines;
    struct error reading = { 0 };
    bool warned = cli->quiet;
    for (bool more = lines_open(&lines, cli_input(cli), cli->reading.encoding, &reading);
         more && !err->failed;) {
        struct corpus lot = { 0 };
        more = read_lot(&lot, &lines, lot_bytes(cli), &reading);
        if (!warned && cli->command->reads_columns && (warned = corpus_has_tag_columns(&lot)))
            terminal_note(
                "warning: %s looks like columns, but each line is read as text; give a file "
                "named *.conll to keep its words",
                lines.name);
        pass_on(&lot, handle, context, err);
        corpus_free(&lot);
    }
    lines_close(&lines);
    return error_merge(err, &reading);
}

bool cli_each_lot(const struct cli *cli, lot_handler *handle, void *context, struct error *err)
{
    const char *path = cli_input(cli);
    if (!cli->command->reads_columns ||
        (!text_ends_with(path, ".conll") && !text_ends_with(path, ".conll.gz")))
        return each_line(cli, handle, context, err);
    struct corpus all = { 0 };
    struct names no_types = { 0 };
    corpus_read(&all, &no_types, path, &cli->reading, READ_WORDS_ONLY, err);
    for (size_t next = 0; next < all.count && !err->failed;) {
        struct corpus lot = { .items = all.items + next };
        for (size_t bytes = 0; next < all.count && bytes < lot_bytes(cli); lot.count++)
            bytes += strlen(all.items[next++].text) + 8;
        pass_on(&lot, handle, context, err);
    }
    corpus_free(&all);
    names_free(&no_types);
    return !err->failed;
}
