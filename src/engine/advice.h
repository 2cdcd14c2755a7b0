/* Warnings of what is legal but will disappoint, each with its cure. */
#pragma once

#include "engine/engine.h"
#include "engine/result.h"

/* Zeroed, it tells no one. */
struct adviser {
    void (*warn)(void *context, const char *message);
    void *context;
    bool for_library; /* which words a setting as its errors do */
};

void advise(struct adviser adviser, const char *format, ...) __attribute__((format(printf, 2, 3)));

void advise_on_examples(const struct corpus *examples, struct adviser adviser);
/* Of each file that is about to be scored, and that the model trained on. Whether any is. */
bool advise_on_scoring(const struct model *model, const struct corpus *corpus,
                       const struct names *types, struct adviser adviser);
/* The same for the corpus that a test is from: a file or a folder of them. A built-in model knows
 * its corpora by their folders' names too, so for it the folder need not be there. */
bool advise_on_corpus(const struct model *model, const char *path, struct adviser adviser,
                      struct error *err);
/* If the test has types from number `n_known` on, which `source` lacks. */
void advise_on_types(const struct corpus *test, const struct names *types, size_t n_known,
                     const char *source, struct adviser adviser);
/* If the supports seem to have been drawn from the test set. */
void advise_on_leaks(const struct corpus *supports, const struct corpus *test,
                     struct adviser adviser, struct error *err);
/* `types` are those that the model finds. */
void advise_on_rules(const struct rules *rules, const struct names *types, struct adviser adviser);

/* What a run has seen so far. Start from { engine, adviser }. */
struct watch {
    const struct engine *engine;
    struct adviser adviser;
    size_t n_words, n_entities;
    size_t n_letters, n_unknown; /* in a sample of the text; the second lie in unknown tokens */
    bool has_warned;
};

/* Counts some tagged texts, and warns once if the model cannot read them. */
bool watch_result(struct watch *watch, const exner_result *result, const struct sentence *texts,
                  struct error *err);
/* Warns if next to nothing was found. */
void watch_end(const struct watch *watch);
