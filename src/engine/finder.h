/* The only way from text to entities. Once built, a finder never changes, so any number of threads
 * may tag with it. */
#pragma once

#include "data/cuts.h"
#include "engine/objectives.h"
#include "engine/selection.h"
#include "infer/method.h"

const struct method *method_of(enum scorer_kind kind);

/* What a finder is made from, beside examples. All of it must outlive the finder. */
struct finder_plan {
    const struct model *model;
    const struct head *head; /* for SCORER_HEAD */
    const struct gazetteer *gazetteer;
    struct approach approach;
    struct scorer_settings settings;
};

/* Set the plan, zero the rest, select the examples, and build it. It must not move. */
struct finder {
    struct finder_plan plan;
    struct selection examples;
    struct cuts cuts;     /* that the examples teach */
    struct scorer scorer; /* zero if there is nothing to find */
};

/* Encodes those examples that need it, and prepares the scorer. The encoder taps the plan's layer.
 * `previous` is NULL, or a finder of the same model, approach and settings, whose solve is then
 * updated. It can go on tagging, but only one finder at a time may be built from it. */
bool finder_build(struct finder *finder, struct encoder *encoder, struct finder *previous,
                  struct error *err);
/* Its two halves. Only the first touches what the examples' owner holds. */
bool finder_encode(struct finder *finder, struct encoder *encoder, struct error *err);
bool finder_solve(struct finder *finder, struct finder *previous, struct error *err);
/* Call it whatever the others return. */
void finder_free(struct finder *finder);
/* Of the entities that it finds. */
const struct names *finder_types(const struct finder *finder);
/* How it cuts raw text into words. */
struct cutter finder_cutter(const struct finder *finder);

struct texts {
    const struct sentence *sentences; /* raw, or cut into words */
    size_t count;
    const struct encoding *encodings; /* NULL unless texts_encode() has kept them */
};

/* Encodes the texts once, in `arena`, for all finders with the plan's model and gazetteer. Each
 * then keeps the words that it has, and is scored whole. */
bool texts_encode(struct texts *texts, const struct finder_plan *plan, struct encoder *encoder,
                  struct arena *arena, struct error *err);

/* Fills the zeroed taggings [texts.count], which need taggings_free() whatever this returns. It
 * works in lots, so any number of texts of any length may come at once. A tagging's `words` are
 * those of its whole text, and its spans count them. */
bool finder_tag(const struct finder *finder, struct encoder *encoder, struct tagging *taggings,
                struct texts texts, struct progress progress, struct error *err);
