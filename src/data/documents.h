/* A file of text to tag, as a stream of documents: its lines, its paragraphs, the whole of it, or
 * one field of each of its records. docs/documents.md has the rules. */
#pragma once

#include "base/lines.h"
#include "data/corpus.h"

#define DOCUMENT_LIMIT ((size_t)64 << 20) /* bytes */

enum unit { UNIT_LINE, UNIT_PARAGRAPH, UNIT_FILE };
enum records { RECORDS_AUTO, RECORDS_JSONL, RECORDS_CSV, RECORDS_TSV, RECORDS_UNQUOTED_TSV };
enum bad_lines { BAD_LINES_STOP, BAD_LINES_SKIP };

/* Zeroed, it reads lines of UTF-8. */
struct document_settings {
    size_t unit, records, bad_lines;
    const char *field; /* unless NULL, the file holds records, and `unit` is not used */
    const char *encoding;
};

/* One named value of a record. */
struct member {
    const char *name;
    const char *value; /* as a cell would show it */
    const char *json;  /* as a JSON record wrote it; NULL in a table */
};

/* How a text is spelt in its file. */
enum spelling { SPELT_PLAIN, SPELT_JSON, SPELT_IN_QUOTED_CELL, SPELT_IN_BARE_CELL };

struct document {
    struct sentence sentence;
    /* The documents' three parts, end to end, are the file. `stored` spells the text. */
    const char *before, *stored, *after;
    enum spelling spelling;
    char delimiter; /* of a table */

    const struct member *members; /* of a record; those of a table's header have no values */
    size_t n_members, field;      /* the text is that member's value; NOT_FOUND if it is none's */

    bool is_filler; /* a header or a blank line, which has no text and gets no result */
    /* Why it was skipped, or NULL. It then has no text, and its parts hold at most a line end. */
    const char *error;
};

struct document_reader {
    struct document_settings settings;
    struct lines lines;
    struct table *table; /* NULL unless it is CSV or TSV */
    size_t header_line;  /* of that table, once it is read */
    bool has_ended;
    bool is_lost; /* after a failure that cannot be skipped */
};

/* What a file's name says that it holds; RECORDS_AUTO if it says nothing. */
enum records records_by_name(const char *path);
/* Whether these first lines of a text look like JSON Lines or CSV. */
bool records_are_likely(const char *first, const char *second);

/* Sets only the document's members, from one JSON object. */
bool json_members_read(struct document *document, const char *line, struct arena *arena,
                       struct error *err);

/* "-" is standard input. Call documents_close() whatever this returns. */
bool documents_open(struct document_reader *reader, const char *path,
                    struct document_settings settings, struct error *err);
/* False at the end of the file, or on failure: err tells which. The document lies in `arena`. */
bool documents_next(struct document_reader *reader, struct document *document, struct arena *arena,
                    struct error *err);
void documents_close(struct document_reader *reader);
