/* What the readers of each format share. Private to src/data. */
#pragma once

#include "data/fields.h"
#include "data/read.h"

#define FORMATS                                                                                    \
    "exner reads `[words](type)` lines, CoNLL columns, OntoNotes .gold_conll, ATIS lines, "        \
    "seq.in/seq.out and .words/.ner pairs, SNIPS and fsner JSON, episodes, Hugging Face tokens "   \
    "and tags, "                                                                                   \
    "JSON with offsets as from spaCy or GLiNER, and Prodigy, doccano and Label Studio exports"

#define DOCUMENT_START "-DOCSTART-"

/* The bytes that open a character which takes two units in UTF-16, as emoji do. */
#define FOUR_BYTE_LEADS "\xf0\xf1\xf2\xf3\xf4"

/* A whole file as UTF-8. Start from { 0 }. */
struct text_file {
    const char *name;
    struct char_list content; /* with LF after each line, until it is split */
    struct text_list lines;
};

bool text_file_load(struct text_file *file, const char *path, const char *encoding,
                    struct error *err);
/* Cuts the content into lines, each trimmed of white space. */
bool text_file_split(struct text_file *file, struct error *err);
/* What was trimmed from the start of line i. */
struct field text_file_indent(const struct text_file *file, size_t i);
void text_file_free(struct text_file *file);

/* What was read by a rule, and not as written. */
enum note {
    NOTE_INSIDE_WORD,
    NOTE_AFTER_EMOJI,
    NOTE_OVERLAP,
    NOTE_EMPTY_MARK,
    NOTE_EMPTY_WORD,
    NOTE_STRAY_INSIDE,
    NOTE_NOT_ACCEPTED,
    NOTE_NOT_ANNOTATED,
    NOTE_SEVERAL_ANNOTATIONS,
    NOTE_MERGED,
    NOTE_BINARY,
    NOTE_NO_SPANS_KEY,
    NOTE_KEY_UNUSED,
    NOTE_UNIT_UNSURE,
    NOTE_END_UNSURE,
    NOTE_GUESSED_KEY,
    NOTE_UNBROKEN,
    NOTE_NESTED,
    NOTE_JOINED_TOKEN,
    NOTE_POSITION_DIGITS,
    NOTE_QUOTED_TYPE,
    NOTE_LINK_TYPE,
    NOTE_DRAWN_AGAIN,
    N_NOTES,
};

struct place {
    const char *file;
    size_t line, record; /* from 1; 0 if there is none */
};

struct pending_mark {
    size_t start, end; /* bytes */
    struct field type;
};

struct reader {
    const struct read_settings *settings;
    unsigned flags;
    enum input_format format;
    bool format_given; /* by the user, so nothing is doubted */
    struct text_file file;
    struct place place; /* that an error or a note is about */
    struct corpus *corpus;
    struct names *types;
    struct size_list *part_ends; /* for corpus_read_parts(); else NULL */
    size_t part_start;
    const char *const *tag_names; /* for corpus_read_records(); else NULL, and a file has them */
    struct field_list fields;     /* of the current line */
    struct {
        size_t count;
        struct place first;
    } notes[N_NOTES];

    /* The sentence being built: from words and tags, or from text and marks. */
    struct char_list text;
    struct word_list words;
    struct span_list spans;
    struct LIST(uint32_t) tags;
    struct LIST(struct pending_mark) marks;
    size_t first_line;
    bool is_raw;
    bool entity_ended; /* so the next word cannot continue it */

    /* A file's tags all have a prefix, or none has. */
    bool has_prefixes;
    bool may_be_io; /* columns in which no tag has B- or I- */
    struct place first_bare;
    size_t first_bare_type;
};

void reader_note(struct reader *reader, enum note note, size_t count);
bool reader_end_part(struct reader *reader, struct error *err);
void reader_free(struct reader *reader);

/* The span builder. Each way of ending a sentence adds it, if it has words, and starts another. */

/* One of BIESLUM, a hyphen and a type. */
bool tag_has_prefix(struct field tag);
/* That, or O. */
bool tag_is_plain(struct field tag);
/* Whether what could be a bare type is more likely a tag in a spelling of its own, or a gap:
 * o, 0, _, B, B_PER, b-per, PER-B. */
bool tag_is_misspelt(struct field tag);
/* As in "B-x,B-y" or "B-x O". */
bool tag_is_several(struct field tag);
/* `tag` may also be a bare type, as in the IO scheme. */
bool reader_add_word(struct reader *reader, struct field word, struct field tag, struct error *err);
/* The same with the tag in parts. `prefix` is O, B, I, E or S. */
bool reader_add_tagged(struct reader *reader, struct field word, char prefix, struct field type,
                       struct error *err);
bool reader_end_words(struct reader *reader, struct error *err);
/* Bare types could be anything. As in columns, a third of a file's tags must then be O,
 * unless the user gave this format. */
bool reader_check_bare_tags(const struct reader *reader, size_t first_sentence,
                            enum input_format format, struct error *err);

bool reader_add_text(struct reader *reader, struct field text, struct error *err);
bool reader_add_mark(struct reader *reader, size_t start, size_t end, struct field type,
                     struct error *err);
/* Whether a byte lies inside one of these words of the word rule; or if `trusts_seams`, inside one
 * and not at a seam, as it is in [Maren]'s. */
bool words_are_cut_at(const struct word_list *words, const char *text, size_t byte,
                      bool trusts_seams);
/* Cuts the text into words, unless `words` has been filled. */
bool reader_end_text(struct reader *reader, struct error *err);

/* For the two halves of the builder. */
size_t reader_type(struct reader *reader, struct field name, struct error *err);
bool reader_end_sentence(struct reader *reader, struct error *err);

/* The formats. Their errors get `place` put in front. */

/* Whether a line may come before JSON without hiding it. */
bool json_may_follow(const char *line);
bool json_opens(const char *content);
bool json_file_read(struct reader *reader, struct error *err);
/* Of the file that names a data file's numbered tags. `path` has room for PATH_MAX bytes. */
bool label_map_path(char *path, const char *data_path, struct error *err);

bool conll_read(struct reader *reader, struct error *err);
/* Gives tabs and no quotes to columns that a spreadsheet saved with commas, semicolons or quotes.
 */
bool sheet_to_tabs(struct reader *reader, struct error *err);

bool ontonotes_is_row(const struct field_list *fields);
bool ontonotes_read(struct reader *reader, struct error *err);

bool atis_is_line(const struct field_list *fields);
bool atis_read(struct reader *reader, struct error *err);

/* Whether a path is named like one half of a pair: 0 the words, 1 the tags. If so, `other` is the
 * path of the other half. */
bool pair_names(char *other, const char *path, size_t half);
bool pair_read(struct reader *reader, struct error *err);

/* Whether a line among typed examples is of another format. `fields` is room to work in. */
enum stray { STRAY_NONE, STRAY_CONLL, STRAY_RASA };
enum stray marked_find_stray(struct field_list *fields, const char *line, struct error *err);
bool marked_add_line(struct reader *reader, const char *line, struct error *err);
bool marked_read(struct reader *reader, struct error *err);
