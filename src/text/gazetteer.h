/* Lists of names with their types, and where those names occur in a sentence. */
#pragma once

#include "base/options.h"
#include "text/tokenizer.h"

#define GAZETTEER_TYPE_LIMIT 255
#define GAZETTEER_NAME_LIMIT 1000 /* bytes */

/* The score of a gazetteer's match: whether a longer one holds it. */
#define MATCH_NESTED 0.0f
#define MATCH_OUTERMOST 1.0f

/* What to load. The shares are for experiments: a hash of the seed and a name decides whether it is
 * in, so a larger share holds a smaller one. */
struct gazetteer_source {
    const struct option_files *files; /* of name<TAB>TYPE lines */
    const char *encoding;
    const struct names *known_types; /* no others are allowed; NULL takes any */

    const struct corpus *gold; /* whose names may be added, under its own types */
    const struct names *gold_types;
    double gold_share;
    double left_out; /* the share of all names that is dropped */
    size_t seed;
};

/* Start from { 0 }. Once loaded it is only read, so threads may share it. */
struct gazetteer {
    const struct tokenizer *tokenizer; /* whose normalisation names and text share */
    struct names types;                /* known_types in their order, or else sorted */
    size_t n_names, n_entries;         /* distinct: names, and pairs of a name and a type */
    struct char_list entries;          /* each: a type's number in a byte, the name, NUL */
    struct gazetteer_slot *slots;      /* open addressing by name */
    uint8_t *beginnings;               /* a bit for the hash of each name's first parts */
    size_t n_slots;
    struct arena arena;
};

/* Call gazetteer_free() whatever this returns. */
bool gazetteer_load(struct gazetteer *gazetteer, const struct tokenizer *tokenizer,
                    const struct gazetteer_source *source, struct error *err);
/* Its last step: indexes the `count` entries. */
bool gazetteer_index(struct gazetteer *gazetteer, size_t count, struct error *err);
/* Numbers its types as this list does, which has them all. */
bool gazetteer_renumber(struct gazetteer *gazetteer, const struct names *types, struct error *err);
void gazetteer_free(struct gazetteer *gazetteer);

/* Sets `matches` to every run of whole words that is a name, once for each of its types. They may
 * overlap, and are sorted. A score is MATCH_NESTED or MATCH_OUTERMOST. */
bool gazetteer_match(const struct gazetteer *gazetteer, struct span_list *matches,
                     const struct sentence *sentence, struct error *err);
/* Whether these bytes are a name. False on failure too. */
bool gazetteer_lists(const struct gazetteer *gazetteer, const char *text, struct word bytes,
                     struct error *err);
/* How many of the sentence's entities are among those matches, under any type. */
size_t matches_count_listed(const struct span_list *matches, const struct sentence *sentence);
