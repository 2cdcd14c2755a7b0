/* What the readers of each format share. Private to src/data. */
#pragma once

#include "data/read.h"

#include <string.h>

#define FORMATS                                                                                    \
    "exner reads `[words](type)` lines, CoNLL columns, OntoNotes .gold_conll, ATIS lines, "        \
    "seq.in/seq.out and .words/.ner pairs, SNIPS and fsner JSON, Hugging Face tokens and tags, "   \
    "spaCy offsets, Prodigy, doccano and Label Studio exports, and its own JSONL"

#define DOCUMENT_START "-DOCSTART-"

/* The bytes that open a character which takes two units in UTF-16, as emoji do. */
#define FOUR_BYTE_LEADS "\xf0\xf1\xf2\xf3\xf4"

/* Part of a longer string. */
struct field {
    const char *text;
    size_t length;
};

struct field_list LIST(struct field);

/* For "%.*s" in a message: the start of a field, in whole characters. */
#define SHOW(field) field_shown_length(field), (field).text
int field_shown_length(struct field field);

static inline struct field field_of(const char *text)
{
    return (struct field){ text, strlen(text) };
}

static inline bool field_is(struct field field, const char *text)
{
    return field.length == strlen(text) && memcmp(field.text, text, field.length) == 0;
}

/* Sets `fields` to what lies between runs of the characters in `gaps`, less spaces at each end. */
bool fields_split(struct field_list *fields, const char *line, const char *gaps, struct error *err);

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
    struct field_list fields; /* of the current line */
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
    struct place first_bare;
    size_t first_bare_type;
};

void reader_note(struct reader *reader, enum note note, size_t count);
void reader_free(struct reader *reader);

/* The span builder. Each way of ending a sentence adds it, if it has words, and starts another. */

/* O, or one of BIESLUM, a hyphen and a type. */
bool tag_is_plain(struct field tag);
/* As in "B-x,B-y" or "B-x O". */
bool tag_is_several(struct field tag);
/* `tag` may also be a bare type, as in the IO scheme. */
bool reader_add_word(struct reader *reader, struct field word, struct field tag, struct error *err);
/* The same with the tag in parts. `prefix` is O, B, I, E or S. */
bool reader_add_tagged(struct reader *reader, struct field word, char prefix, struct field type,
                       struct error *err);
bool reader_end_words(struct reader *reader, struct error *err);
/* Bare types could be anything. As in columns, a third of a file's tags must then be O. */
bool reader_doubts_bare_tags(const struct reader *reader, size_t first_sentence);

bool reader_add_text(struct reader *reader, struct field text, struct error *err);
bool reader_add_mark(struct reader *reader, size_t start, size_t end, struct field type,
                     struct error *err);
/* Cuts the text into words, unless `words` has been filled. */
bool reader_end_text(struct reader *reader, struct error *err);

/* For the two halves of the builder. */
size_t reader_type(struct reader *reader, struct field name, struct error *err);
bool reader_end_sentence(struct reader *reader, struct error *err);

/* The formats. Their errors get `place` put in front. */

bool json_opens(const char *content);
bool json_file_read(struct reader *reader, struct error *err);
/* Of the file that names a data file's numbered tags. `path` has room for PATH_MAX bytes. */
bool label_map_path(char *path, const char *data_path, struct error *err);

/* Whether a line can only be a CoNLL word with the tag of an entity. */
bool conll_is_entity_line(struct reader *reader, const char *line, struct error *err);
bool conll_read(struct reader *reader, struct error *err);

bool ontonotes_is_row(const struct field_list *fields);
bool ontonotes_read(struct reader *reader, struct error *err);

bool atis_is_line(const struct field_list *fields);
bool atis_read(struct reader *reader, struct error *err);

/* Whether a path is named like one half of a pair: 0 the words, 1 the tags. If so, `other` is the
 * path of the other half. */
bool pair_names(char *other, const char *path, size_t half);
bool pair_read(struct reader *reader, struct error *err);

bool marked_add_line(struct reader *reader, const char *line, struct error *err);
bool marked_read(struct reader *reader, struct error *err);
