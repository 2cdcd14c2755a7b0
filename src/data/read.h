/* Reads labelled data, telling its format from its content. */
#pragma once

#include "base/options.h"
#include "data/corpus.h"

#define TEXT_LIMIT ((size_t)1 << 20) /* bytes in a sentence */
#define TYPE_LIMIT 10000
#define TYPE_NAME_LIMIT 256 /* bytes */

/* The number of a type, once its name is trimmed. NOT_FOUND if it is no fit name, or one too many.
 */
size_t type_intern(struct names *types, const char *text, size_t length, struct error *err);

enum input_format {
    INPUT_AUTO,
    INPUT_MARKED,
    INPUT_CONLL,
    INPUT_TAG_FIRST,
    INPUT_IO,
    INPUT_SPACED,
    INPUT_ONTONOTES,
    INPUT_ATIS,
    INPUT_PAIR,
    INPUT_JSONL, /* JSON from here on */
    INPUT_SPACY,
    INPUT_PRODIGY,
    INPUT_DOCCANO,
    INPUT_LABEL_STUDIO,
    INPUT_HUGGING_FACE,
    INPUT_GLINER,
    INPUT_TOKEN_SPANS,
    INPUT_SNIPS,
    INPUT_FSNER,
    INPUT_EPISODES,
};

enum offset_unit { OFFSETS_AUTO, OFFSETS_CODE_POINTS, OFFSETS_UTF16, OFFSETS_BYTES, OFFSETS_WORDS };
enum offset_end { END_AUTO, END_EXCLUSIVE, END_INCLUSIVE };

extern const char *const input_format_names[], *const offset_unit_names[],
                                                   *const offset_end_names[];

/* What a user may say about the files. Zeroed, it reads UTF-8 in any format, and warns no one. */
struct read_settings {
    const char *encoding;
    size_t format;                  /* enum input_format */
    size_t word_column, tag_column; /* from 1 */
    const char *text_key, *spans_key;
    size_t offset_unit, offset_end;
    /* Gets one line for a file, which counts all that was read by a rule and not as written. */
    void (*warn)(void *context, const char *message);
    void *context;
};

extern const struct option_spec read_options[];

enum {
    READ_STRICT = 1,       /* as in tags_to_spans() */
    READ_PLAIN_TOO = 2,    /* a file with neither tags nor marks is text that holds no entity */
    READ_WORDS_ONLY = 4,   /* columns, whatever the settings say; tags are optional, and dropped */
    READ_NO_MARKS_TOO = 8, /* corpus_read_labelled() takes files that have no mark at all */
};

/* Appends a file's sentences; `path` must outlive them. Span types are numbers in `types`, which
 * grows, so corpora that share it can be compared. */
bool corpus_read(struct corpus *corpus, struct names *types, const char *path,
                 const struct read_settings *settings, unsigned flags, struct error *err);
/* The same, and gives the file's format. On failure: INPUT_AUTO. */
enum input_format corpus_read_format(struct corpus *corpus, struct names *types, const char *path,
                                     const struct read_settings *settings, unsigned flags,
                                     struct error *err);

/* The same, and appends where each part of the file ends in the corpus. A part is a line of JSON
 * with a list of sentences, the supports or the queries of an episode, or else the whole file. */
enum input_format corpus_read_parts(struct corpus *corpus, struct size_list *ends,
                                    struct names *types, const char *path,
                                    const struct read_settings *settings, struct error *err);

/* The same as corpus_read(), of JSON in memory. `name` stands for the path. Tag number i is
 * tag_names[i], in an array that ends with NULL, or is NULL. */
bool corpus_read_records(struct corpus *corpus, struct names *types, const char *name,
                         const char *json, const char *const *tag_names,
                         const struct read_settings *settings, struct error *err);

/* Several files in turn. It is an error if together they mark no entity. */
bool corpus_read_labelled(struct corpus *corpus, struct names *types, const char *const *paths,
                          size_t n_paths, const struct read_settings *settings, unsigned flags,
                          struct error *err);

/* Appends the path, and those of any files beside it that reading it may use. */
bool corpus_list_files(struct text_list *paths, const char *path, struct arena *arena,
                       struct error *err);

/* Bytes [start, end) of a text, as an entity. */
struct mark {
    size_t start, end;
    const char *type;
};

/* Each adds exactly one sentence from memory, with no `file` and line 0; or fails, and leaves the
 * corpus and the types as they were. Marks may come in any order, but must not overlap. */
bool corpus_add_marked(struct corpus *corpus, struct names *types, const char *line,
                       struct error *err);
bool corpus_add_text(struct corpus *corpus, struct names *types, const char *text,
                     const struct mark *marks, size_t n_marks, struct error *err);
