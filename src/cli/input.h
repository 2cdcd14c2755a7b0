/* A command's INPUT, in lots of texts. */
#pragma once

#include "cli/cli.h"
#include "report/tag_record.h"

/* The path of the first INPUT; "-" for stdin. */
const char *cli_input(const struct cli *cli);
bool cli_reads_stdin(const struct cli *cli);
/* So that a mistyped INPUT is refused before a model loads. */
bool cli_check_input(const struct cli *cli, struct error *err);

/* Start from { 0 }, which reads lines. */
struct input {
    struct document_settings settings;
    bool has_flags; /* the command takes input_options; else a line has at most LINE_LIMIT */

    /* Set by input_open(). */
    struct text_list files;
    bool names_files; /* a result must say which file it is of */
    double size;      /* in bytes; 0 if it is not known */
    struct arena arena;
};

extern const struct option_spec input_options[]; /* in a struct input */

/* Checks the flags, and finds the files. Call input_close() whatever this returns. */
bool input_open(struct input *input, const struct cli *cli, struct error *err);
void input_close(struct input *input);
/* Of its results. */
struct record_style input_record_style(const struct input *input);
/* Whether this file of it is read as columns, and keeps its own words. */
bool input_is_columns(const struct input *input, const struct cli *cli, const char *path);

/* Some documents in a row, of one file or several. */
struct lot {
    struct LIST(struct document) documents;
    struct corpus texts; /* the sentence of each that is no filler */
    size_t bytes;
    double start, end; /* in bytes of all the input */
};

/* Calls `handle` on many documents at a time, but at once when the writer pauses. Those before a
 * bad one are handled. */
typedef bool documents_handler(void *context, const struct lot *lot, struct error *err);
bool input_each_lot(const struct input *input, const struct cli *cli, documents_handler *handle,
                    void *context, struct error *err);

/* All of that, for a command that needs only the lines. */
typedef bool lot_handler(void *context, const struct corpus *lines, struct error *err);
bool cli_each_lot(const struct cli *cli, lot_handler *handle, void *context, struct error *err);
