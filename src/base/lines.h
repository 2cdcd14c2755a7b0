/* The one way text files are read: a line at a time, as checked UTF-8. LF or CRLF ends a line, and
 * so does CR in a file with no LF. A byte-order mark is dropped, and a file's gzip is undone. */
#pragma once

#include "base/memory.h"

#include <iconv.h>
#include <zlib.h>

#define LINE_LIMIT ((size_t)1 << 20) /* bytes */
#define JSON_LINE_LIMIT ((size_t)1 << 30)

struct lines {
    const char *name; /* for messages */
    const char *encoding;
    size_t number; /* of the current line, from 1 */
    char *text;    /* the current line without its end, valid until the next call */
    size_t length;
    bool long_json; /* set it to let a line that opens with { or [ reach JSON_LINE_LIMIT */

    int descriptor;
    gzFile file; /* NULL for a pipe or a terminal, which is read as it arrives */
    bool cr_ends;
    struct char_list line;
    size_t at, filled;
    char buffer[1 << 16];

    iconv_t converter; /* NULL without an encoding */
    size_t n_raw;
    char raw[1 << 14]; /* not yet converted */
};

/* "-" is standard input. `encoding` is a name that iconv knows, or NULL for UTF-8. Call
 * lines_close() whatever this returns. */
bool lines_open(struct lines *lines, const char *path, const char *encoding, struct error *err);
/* False at the end of the file, or on failure: err tells which. */
bool lines_next(struct lines *lines, struct error *err);
/* Whether more input can be read without waiting for a writer. */
bool lines_ready(const struct lines *lines);
void lines_close(struct lines *lines);
