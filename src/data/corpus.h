/* Sentences, their words, and the entities marked on them. */
#pragma once

#include "base/names.h"

/* Bytes [start, end) of a sentence's text. */
struct word {
    size_t start, end;
};

/* Words [first, end) of a sentence, as an entity of some type. */
struct span {
    size_t first, end, type;
    float score; /* of a prediction, from 0 to 1 */
};

struct word_list LIST(struct word);
struct span_list LIST(struct span);

/* A view: whoever made it owns the arrays. */
struct sentence {
    const char *text; /* valid UTF-8 */
    const struct word *words;
    const struct span *spans; /* left to right, not overlapping */
    size_t n_words, n_spans;
    const char *file; /* where it was read */
    size_t line;
    /* Its words are not its file's own, so a finder cuts it as it likes. To be tagged it needs
     * only `text`. */
    bool is_raw;
};

/* The bytes that a span of these words covers. */
static inline struct word span_bytes(const struct word *words, struct span span)
{
    return (struct word){ words[span.first].start, words[span.end - 1].end };
}

/* The span moved from one cut of a text to another, where it has all the words that it touches. */
struct span span_move(struct span span, const struct word *from, const struct word *to,
                      size_t n_words);
/* Gives a sentence other words, cut again at the edges of its spans, which keep their bytes. Both
 * are then in `arena`. */
bool sentence_take_words(struct sentence *sentence, const struct word_list *words,
                         struct arena *arena, struct error *err);

/* Sets `letters` to a sentence's words end to end, with no blanks, and `spans` to its spans as
 * bytes of that. Sentences that differ only in how they were cut into words then compare equal. */
bool sentence_squeeze(struct char_list *letters, struct span_list *spans,
                      const struct sentence *sentence, struct error *err);

/* Whether one from a store is as struct sentence says: its words in order and whole characters of
 * its text, and its spans in order over those. */
bool sentence_is_sound(const struct sentence *sentence, size_t n_types);

/* Types are compared by their names. Where a sentence was read does not count. */
bool spans_are_equal(const struct span_list *a, const struct names *a_types,
                     const struct span_list *b, const struct names *b_types);
bool sentences_are_equal(const struct sentence *a, const struct names *a_types,
                         const struct sentence *b, const struct names *b_types);

/* Start from { 0 }. */
struct corpus {
    struct sentence *items;
    size_t count, capacity;
    struct arena arena;
};

/* Adds a deep copy; only `file` stays shared. */
bool corpus_add(struct corpus *corpus, const struct sentence *sentence, struct error *err);
size_t corpus_count_spans(const struct corpus *corpus);
/* Keeps the first of the sentences that have the same text. */
bool corpus_drop_duplicates(struct corpus *corpus, struct error *err);
/* Folds the texts and marks into a running hash. Checkpoints hold these. */
uint64_t corpus_hash(uint64_t hash, const struct corpus *corpus);
/* The same with where each word lies, which is all that a finder or a score can depend on. */
uint64_t corpus_exact_hash(uint64_t hash, const struct corpus *corpus);
/* Of the sentences from `first` on that share its file, which stop at *end. It covers their words
 * and marks, and so not the file's name, compression or line ends. Checkpoints hold these. */
uint64_t corpus_file_digest(const struct corpus *corpus, size_t first, size_t *end,
                            const struct names *types);
void corpus_free(struct corpus *corpus);

/* A corpus with the names of its types. Start from { 0 }. */
struct dataset {
    struct corpus corpus;
    struct names types;
};

/* Adds a deep copy, `file` too, of a sentence whose spans have these types. */
bool dataset_add(struct dataset *dataset, const struct sentence *sentence,
                 const struct names *types, struct error *err);
/* The same for every sentence of another, or on failure for none. */
bool dataset_append(struct dataset *dataset, const struct dataset *other, struct error *err);
void dataset_free(struct dataset *dataset);

/* Gives spans with types in `from` the numbers that those have in `to`, which grows. */
bool spans_retype(struct span *spans, size_t count, const struct names *from, struct names *to,
                  struct error *err);

/* One marked entity: corpus->items[sentence].spans[span]. */
struct mention {
    size_t sentence, span;
};

/* A corpus's mentions by type: those of type t are items[starts[t] ... starts[t + 1]). */
struct mention_index {
    struct mention *items;
    size_t *starts, n_types;
};

bool mention_index_build(struct mention_index *index, const struct corpus *corpus, size_t n_types,
                         struct arena *arena, struct error *err);

static inline bool spans_overlap(struct span a, struct span b)
{
    return a.first < b.end && b.first < a.end;
}

/* Left to right. */
void spans_sort(struct span_list *spans);
/* Takes spans from the highest score down, drops each that overlaps one taken, and sorts the rest
 * left to right. */
void spans_drop_overlaps(struct span_list *spans);
