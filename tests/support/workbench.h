/* The tiny model with a pool and a test set, for the scorers' tests. */
#pragma once

#include "engine/evaluate.h"
#include "support.h"

enum { TINY_DIM = 20 };

struct workbench {
    struct model model;
    struct names types;
    struct corpus pool, test;
    struct examples examples; /* the pool's */
    struct encoder encoder;   /* of layer 2 */
    struct gazetteer no_names;
    struct scorer_settings settings; /* the defaults */
    const struct encoding *queries;  /* of the test set */
    struct tagging *taggings;        /* of the test set, by the last workbench_tag() */
    struct finder finders[32];
    size_t n_finders;
};

struct workbench *workbench_open(const char *pool, const char *test);
struct workbench *workbench_open_on(const struct device *dev, const char *pool, const char *test);
/* Each gives a finder that has its examples, and lasts as long as the workbench. */
struct finder *workbench_draw(struct workbench *w, size_t shots, enum labels labels, size_t number);
struct finder *workbench_all(struct workbench *w);
/* Builds it anew with the present settings, and tags the test set. */
void workbench_tag(struct workbench *w, enum scorer_kind kind, struct finder *finder);
/* [types]: the counts of that tagging. */
struct tally *workbench_tally(const struct workbench *w);
void workbench_close(struct workbench *w);
