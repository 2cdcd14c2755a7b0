/* The rows of a file of columns, and which columns hold what. Private to src/data. */
#pragma once

#include "data/reader.h"

/* Counts of one column's cells. */
struct column {
    size_t n_cells;
    size_t n_tags, n_entities;  /* O or prefixed; prefixed */
    size_t n_phrases, n_begins; /* of those: with a type such as NP; with B- or I- */
    size_t n_noted;             /* O with more cells after it */
    size_t n_speech_parts;
    size_t n_with_digit, n_numbers;
    size_t n_counting; /* numbers that go on from the one above, or start a count */
    size_t n_falls;    /* numbers less than the one above */
    size_t n_repeats;  /* empty, or the same as the cell above in its sentence */
    struct field heading, above, last_bare;
    unsigned long number_above;
};

struct layout {
    struct LIST(struct column) columns;
    size_t n_rows, n_blocks, n_tabbed, n_ranges;
    size_t width;        /* the cells that most rows have */
    bool is_ragged;      /* some have more or fewer */
    bool keeps_empty;    /* two tabs in a row have a cell between them */
    const char *heading; /* the line of headings, or NULL */
    size_t title; /* the number of a first line that would pass for a word with a bare type, or 0 */

    size_t word, tag;  /* the tag is NOT_FOUND if only the words are wanted */
    size_t nested;     /* a second column of tags, or NOT_FOUND */
    size_t sentence;   /* the column that shows where sentences start, or NOT_FOUND */
    bool is_tag_given; /* by the user */
    bool has_spaced_types;
};

/* Sets reader->fields to the cells of line i. */
bool columns_split(struct reader *reader, const struct layout *layout, size_t i, struct error *err);
/* One of those. It is empty if the row has too few. */
struct field columns_cell(const struct reader *reader, size_t column);

enum row_kind { ROW_BREAK, ROW_HEADING, ROW_LIKE_COMMENT, ROW_WORD };
/* Of the line that has just been split. */
enum row_kind columns_row_kind(const struct reader *reader, const struct layout *layout, size_t i);

bool cell_is_number(struct field cell);
/* As CoNLL-U numbers a token of several words, 2-3, or a word that is not in the text, 8.1. */
bool cell_is_range(struct field cell);

/* Whether a word is in a list that has a space on each side of each of its own. */
bool cell_is_listed(struct field word, const char *list);
bool cells_have_tag(const struct field_list *cells);

/* Headings are matched in any case, and by any part of a name such as ner_tag. */
enum heading { HEADS_WORDS, HEADS_TAGS, HEADS_SENTENCES };
bool cell_heads(struct field cell, enum heading what);
bool cells_are_headings(const struct field_list *cells);
/* For a first row that is not those, and has no tag. */
bool cells_are_title(const struct field_list *cells, bool lacks_tabs);

/* Fills in the counts of a zeroed layout. The caller frees its columns. */
bool columns_survey(struct layout *layout, struct reader *reader, struct error *err);
/* Then chooses what each column is for. */
bool columns_choose(struct layout *layout, struct reader *reader, struct error *err);
/* The part of that for the tags, which lie in column `first` or after it. */
bool columns_choose_tags(struct layout *layout, struct reader *reader, size_t first,
                         struct error *err);
/* And the part for a file with no blank lines. */
bool columns_choose_sentence(struct layout *layout, struct reader *reader, struct error *err);
/* Whether this cell of that column opens a sentence. *above is the last that was not empty. */
bool cell_opens_sentence(const struct layout *layout, size_t column, struct field cell,
                         struct field *above);

#define FEWEST_ROWS 4 /* that show a pattern */

static inline const struct column *column_at(const struct layout *layout, size_t i)
{
    return &layout->columns.items[i];
}

/* Whether nearly all of a column is O or prefixed. */
bool column_is_tags(const struct layout *layout, size_t column);
/* Whether a third of it is. Bare types could be anything, so they need that much. */
bool column_may_be_tags(const struct layout *layout, size_t column);
bool column_holds_speech_parts(const struct layout *layout, size_t column);
bool column_holds_numbers(const struct layout *layout, size_t column);
/* Whether it numbers the words of each sentence, or of the file. */
bool column_counts_words(const struct layout *layout, size_t column);
/* Whether it has runs of one value, as the id of a sentence or a document does. */
bool column_groups_words(const struct layout *layout, size_t column);
