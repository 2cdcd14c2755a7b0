/* A tagger is an engine with examples, a gazetteer and rules, which may change while other threads
 * tag. Any function may be called from any thread. One that fails changes nothing. */
#pragma once

#include "engine/advice.h"
#include "engine/bank.h"
#include "engine/evaluate.h"
#include "engine/result.h"
#include "infer/fit/audit.h"

struct tagger_settings {
    struct scorer_settings scoring;
    size_t labels;
    struct progress progress; /* of encoding the examples */
};

extern const struct option_spec labels_options[]; /* in a struct tagger_settings */

struct tagger;
struct edition;

/* The engine is loaded, and outlives it. On failure: NULL. */
struct tagger *tagger_new(struct engine *engine, struct tagger_settings settings,
                          struct error *err);
/* It may be NULL. */
void tagger_free(struct tagger *tagger);

/* Adds every sentence, and returns the first one's id; or 0. Unless `bank` is NULL, they start with
 * its sentences, and take its encodings if those are still right. */
uint64_t tagger_add(struct tagger *tagger, const struct dataset *examples, const struct bank *bank,
                    struct error *err);
/* These three are as in examples.h. */
bool tagger_replace(struct tagger *tagger, uint64_t id, const struct sentence *sentence,
                    const struct names *types, struct error *err);
bool tagger_remove(struct tagger *tagger, uint64_t id, struct error *err);
bool tagger_remove_type(struct tagger *tagger, const char *label, struct error *err);
/* Tagging goes on with the old one while the new one loads. Sets *n_names. */
bool tagger_set_gazetteer(struct tagger *tagger, const struct option_files *files,
                          const char *encoding, size_t *n_names, struct error *err);
/* Takes over the rules, and leaves them empty. They act only on what tagger_tag() gives. */
bool tagger_set_rules(struct tagger *tagger, struct rules *rules, struct error *err);

/* A copy of a tagger's examples. Start from { 0 }. */
struct listing {
    struct dataset examples;
    uint64_t *ids;
};

/* Call dataset_free() on its examples whatever this returns. */
bool tagger_list(struct tagger *tagger, struct listing *listing, struct error *err);

/* These two are for a tagger that one thread alone changes. They solve before they return, while
 * other threads tag as before. If that solve fails, those go on so, and the caller must take the
 * change back. The first is as examples_assign(), and the second replaces the setting `types`. */
bool tagger_assign(struct tagger *tagger, const struct listing *listing, uint64_t first_id,
                   struct error *err);
bool tagger_name_types(struct tagger *tagger, const char *list, struct error *err);
/* Counts the changes. */
uint64_t tagger_version(struct tagger *tagger);
/* Refuses what only scorer `fit` can do, such as to "audit". */
bool tagger_check_is_fit(const struct tagger *tagger, const char *task, struct error *err);

/* Encodes and solves now, and not in the next tagging. Adds the types that it finds to `types`. */
bool tagger_prepare(struct tagger *tagger, struct names *types, struct error *err);
/* The sentences are raw, or cut into words. On failure: NULL. */
exner_result *tagger_tag(struct tagger *tagger, const struct sentence *sentences, size_t count,
                         struct error *err);
/* The same, with word of how far it is. */
exner_result *tagger_tag_watched(struct tagger *tagger, const struct sentence *sentences,
                                 size_t count, struct progress progress, struct error *err);
/* The same for texts that will come again. The memo keeps the latest ones' states, in a bounded
 * room, and is for one thread at a time. */
exner_result *tagger_tag_again(struct tagger *tagger, const struct sentence *sentences,
                               size_t count, struct memo *memo, struct error *err);
/* Warns of its rules, of its examples, and of these tagged texts. */
bool tagger_advise(struct tagger *tagger, const exner_result *result,
                   const struct sentence *sentences, struct adviser adviser, struct error *err);
/* Writes a bank, but not over changes that others made to the one it read. `settings` are from
 * bank_note_settings(). */
bool tagger_save(struct tagger *tagger, const char *path, const json_t *settings,
                 struct error *err);
/* Fills the zeroed audit, and lists the examples that it speaks of. Free both whatever this
 * returns. It solves again unless the tagger has `leave_out`. */
bool tagger_audit(struct tagger *tagger, struct audit *audit, struct listing *listing,
                  struct error *err);

/* The examples of one moment, solved in full so that they can be audited and can explain. That
 * takes long, and holds up no change. On failure: NULL. */
struct edition *tagger_snapshot(struct tagger *tagger, bool explains, struct error *err);
/* As tagger_audit() and tagger_tag(). */
bool snapshot_audit(const struct edition *snapshot, struct audit *audit, struct listing *listing,
                    struct error *err);
exner_result *snapshot_tag(struct tagger *tagger, const struct edition *snapshot,
                           const struct sentence *sentences, size_t count, struct error *err);
/* It may be NULL. */
void snapshot_free(struct tagger *tagger, struct edition *snapshot);

/* With no shots, it scores the tagger as it is. Otherwise its examples are the pool. The labels and
 * the seed are the tagger's own. */
bool tagger_evaluate(struct tagger *tagger, const struct dataset *test, struct protocol protocol,
                     struct evaluation_hooks hooks, struct adviser adviser, struct error *err);
