/* Warnings of what is legal but will disappoint, each with its cure. */
#pragma once

#include "engine/engine.h"
#include "engine/result.h"

/* Zeroed, it tells no one. */
struct adviser {
    void (*warn)(void *context, const char *message);
    void *context;
};

void advise_on_examples(const struct corpus *examples, struct adviser adviser);
/* Of each file that is about to be scored, and that the model trained on. */
void advise_on_scoring(const struct model *model, const struct corpus *corpus,
                       const struct names *types, struct adviser adviser);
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
