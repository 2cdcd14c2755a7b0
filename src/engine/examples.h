/* The one owner of examples. Each is held once, with its text, its marks, its id and what the
 * encoder made of it, so none is encoded twice. */
#pragma once

#include "infer/support_set.h"

#include <stdatomic.h>

/* It lives until neither its owner nor any selection holds it. */
struct example {
    uint64_t id;
    struct sentence sentence;         /* its spans' types are numbers in the owner's `labels` */
    struct span *spans;               /* the same spans, to be changed */
    struct encoding encoding;         /* zero until it is first needed */
    float **markers;                  /* likewise; as in struct support_set */
    const struct word *encoded_words; /* of those two: the sentence's own, or a finder's cut */
    atomic_size_t holders;
    struct arena arena;
};

void example_release(struct example *example);

/* Start from { 0 }. It has no lock of its own. */
struct examples {
    struct example **items; /* by id, unless examples_assign() has given another order */
    size_t count, capacity;
    uint64_t last_id;
    struct names labels; /* all that were ever added */
};

/* Adds every sentence, or none. Returns the first one's id, or 0. */
uint64_t examples_add(struct examples *examples, const struct corpus *corpus,
                      const struct names *types, struct error *err);
/* The new sentence takes the old one's id and place. */
bool examples_replace(struct examples *examples, uint64_t id, const struct sentence *sentence,
                      const struct names *types, struct error *err);
bool examples_remove(struct examples *examples, uint64_t id, struct error *err);
/* Makes those with an id from `first_id` on be these, with these ids. One that is as it was keeps
 * its encoding. */
bool examples_assign(struct examples *examples, const struct dataset *dataset, const uint64_t *ids,
                     uint64_t first_id, struct error *err);
/* Takes every mark of that type off the examples, which stay. */
bool examples_remove_type(struct examples *examples, const char *label, struct error *err);
/* Removes all but the first `count`, as if they had never been added. */
void examples_take_back(struct examples *examples, size_t count);
void examples_free(struct examples *examples);
