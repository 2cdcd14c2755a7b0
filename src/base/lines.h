/* The one way text files are read: a line at a time, as checked UTF-8. LF, CRLF and CR all end a
 * line, a byte-order mark is dropped, and gzip is undone. */
#pragma once

#include "base/memory.h"

#include <zlib.h>

#define LINE_LIMIT ((size_t)1 << 20) /* bytes */

struct lines {
    const char *name; /* for messages */
    size_t number;    /* of the current line, from 1 */
    char *text;       /* the current line without its end, valid until the next call */
    size_t length;

    gzFile file; /* NULL for standard input, which is read as it arrives */
    struct char_list line;
    bool blank_pending; /* the last line end was two lone CRs */
    size_t at, filled;
    char buffer[1 << 14];
};

/* "-" is standard input. Call lines_close() whatever this returns. */
bool lines_open(struct lines *lines, const char *path, struct error *err);
/* False at the end of the file, or on failure: err tells which. */
bool lines_next(struct lines *lines, struct error *err);
/* Whether more input can be read without waiting for a writer. */
bool lines_ready(const struct lines *lines);
void lines_close(struct lines *lines);
