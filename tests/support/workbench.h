/* The tiny model with a pool and a test set, for the scorers' tests. */
#pragma once

#include "infer/fewshot.h"
#include "support.h"

enum { TINY_DIM = 20 };

struct workbench {
    struct model model;
    struct names types;
    struct corpus pool, test;
    struct fewshot fewshot;
    struct scorer_settings settings; /* the defaults, at layer 2 */
};

struct workbench *workbench_open(const char *pool, const char *test);
struct workbench *workbench_open_on(const struct device *dev, const char *pool, const char *test);
struct examples workbench_draw(struct workbench *w, size_t shots, enum labels labels,
                               size_t number);
/* Leaves the entities in w->fewshot.found. */
void workbench_tag(struct workbench *w, enum scorer_kind kind, const struct examples *examples);
void workbench_close(struct workbench *w);
