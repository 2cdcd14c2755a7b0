/* The one way text files are read: a line at a time, as checked UTF-8. LF or CRLF ends a line, and
 * so does CR in a file with no LF. A byte-order mark is dropped, and a file's gzip is undone. */
#pragma once

#include "base/memory.h"

#include <iconv.h>
#include <zlib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define LINE_LIMIT ((size_t)1 << 20) /* bytes */
#define JSON_LINE_LIMIT ((size_t)1 << 30)

struct lines {
    const char *name; /* for messages */
    const char *encoding;
    size_t number; /* of the current line, from 1 */
    char *text;    /* the current line without its end, valid until the next call */
    size_t length;
    bool has_mark;           /* a byte-order mark came before it */
    struct char_list ending; /* what came after it: CRs and an LF, or nothing */
    /* The last failure lay in that line alone, so the next can be read. `text` is then the line as
     * it is, or empty if it was too long. */
    bool is_bad;

    /* These may be set after lines_open(). */
    size_t limit;              /* in place of LINE_LIMIT */
    bool long_json;            /* lets a line that opens with { or [ reach JSON_LINE_LIMIT */
    const char *encoding_flag; /* the setting that messages advise, in place of "encoding" */

    int descriptor;
    gzFile file;              /* NULL for a pipe or a terminal, which is read as it arrives */
    bool is_cut;              /* its gzip data ends early */
    bool cr_ends, unfinished; /* the second: a line that was too long has more to come */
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
/* Appends the current line as the file has it, with its byte-order mark and its end. */
bool lines_append(struct char_list *stored, const struct lines *lines, struct error *err);
/* Whether more input can be read without waiting for a writer. */
bool lines_ready(const struct lines *lines);
/* How many bytes of the file as it is stored have been read; 0 for a pipe. */
size_t lines_position(const struct lines *lines);
void lines_close(struct lines *lines);
