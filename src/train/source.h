/* A training corpus, ready for episodes: tokenised, within the length limit, indexed by type. */
#pragma once

#include "bert/model.h"
#include "train/data.h"
#include "train/source_names.h"

struct tokens_list LIST(struct tokens);

/* Start from { 0 }. */
struct source {
    const char *path;
    struct corpus corpus;
    struct tokens_list tokens; /* of each sentence */
    struct names types;
    struct mention_index mentions;
    struct size_list usable_types; /* those with enough mentions for an episode */
    struct size_list empty;        /* sentences with no entity */
    struct digests digests;        /* of its files, as they were read */
    struct source_names *names;    /* NULL unless the objective teaches names */
    size_t n_files, n_read, n_split, n_skipped;
    struct arena arena;

    /* With context-share: the same sentences, where a mention's type is its own and the word before
     * it, such as GPE after "from". In that source, `kinds` gives each such type's own. */
    struct source *by_context;
    struct size_list kinds;
};

/* The data must outlive it. Call source_free() whatever this returns. */
bool source_load(struct source *source, const struct named_data *data, const struct model *model,
                 const struct train_settings *settings, struct error *err);
void source_free(struct source *source);
