/* What the readers of documents share. Private to src/data. Each reader fills a document that
 * starts out empty, and returns false at the end of the file. After a failure in one document, it
 * reads on to that document's end if bad ones are being skipped. */
#pragma once

#include "data/documents.h"

/* Moves to the next line, even a bad one if those are being skipped. */
bool reader_next_line(struct document_reader *reader, struct error *err);
bool text_is_blank(const char *text, size_t length);

/* Fills the three parts from a copy of `record`, whose bytes `place` spell the text. */
bool document_store(struct document *document, const char *record, struct word place,
                    struct arena *arena, struct error *err);
/* The member of that name, or else of that name in another letter case; or NOT_FOUND. It is an
 * error if two have an equal claim. */
size_t members_find(const struct member *members, size_t count, const char *name,
                    struct error *err);
const char *members_join(char text[NAMES_JOINED_SIZE], const struct member *members, size_t count,
                         struct error *err);

/* Reads the current line. */
bool json_record_read(struct document *document, const struct document_reader *reader,
                      struct arena *arena, struct error *err);

/* On failure: NULL. */
struct table *table_new(enum records kind, struct error *err);
bool table_next(struct document_reader *reader, struct document *document, struct arena *arena,
                struct error *err);
/* It may be NULL. */
void table_free(struct table *table);
