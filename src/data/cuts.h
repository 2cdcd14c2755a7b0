/* How raw text is cut into the words that a scorer sees: by the word rule, and then at those seams
 * of joined words where the examples have entities start or end. docs/data.md gives the rules. */
#pragma once

#include "data/corpus.h"

/* What the examples did at the seams of one pattern. */
struct verdicts {
    long cut, whole;
};

/* Start from { 0 }, which is also what no example at all would teach. */
struct cuts {
    struct names patterns;                 /* such as <Aa>|-|<a>, and <Aa>|-|based */
    struct LIST(struct verdicts) verdicts; /* one for each */
    bool has_inner;                        /* a mark ends or starts between two like letters */
};

/* Of raw sentences it reads only the text and the bytes of the marks. Any other also shows how its
 * corpus keeps words whole. */
bool cuts_learn(struct cuts *cuts, const struct sentence *examples, size_t count,
                struct error *err);
/* With a weight of -1, forgets one of the examples that it learned from. 1 brings it back. */
bool cuts_weigh(struct cuts *cuts, const struct sentence *example, long weight, struct error *err);
/* Whether a mark goes on past this full stop or the like, after this same word. */
bool cuts_mark_spans_stop(const struct cuts *cuts, const char *text, struct word word,
                          struct word stop);

/* For a checkpoint: {pattern: [cut, whole]}. NULL if memory ran out. */
struct json_t *cuts_json(const struct cuts *cuts);
/* False too if that is not its shape. */
bool cuts_from_json(struct cuts *cuts, struct json_t *json, struct error *err);
void cuts_free(struct cuts *cuts);

struct cutter {
    const struct cuts *cuts;
    /* Whether a gazetteer lists these bytes. It may be NULL. */
    bool (*is_name)(const void *names, const char *text, struct word bytes, struct error *err);
    const void *names;
};

/* Sets `words` to those of a whole text. None is much longer than LONGEST_WORD bytes. */
#define LONGEST_WORD ((size_t)400)
bool cutter_split(struct cutter cutter, struct word_list *words, const char *text,
                  struct error *err);
/* Gives a raw sentence those words, cut again at the edges of its marks. They and its spans are
 * then in `arena`. Any other sentence stays as it is. */
bool cutter_recut(struct cutter cutter, struct sentence *sentence, struct arena *arena,
                  struct error *err);
/* Does that to each sentence, by what all of them teach. */
bool corpus_recut(struct corpus *corpus, struct error *err);
