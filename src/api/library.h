/* What exner.h hides. The commands use these entries beside it: they have settings that are parsed
 * already, sentences that are cut into words, and progress to show. */
#pragma once

#include "api/compute.h"
#include "api/shelf.h"
#include "data/read.h"
#include "gemnet/tagger.h"
#include "infer/explain.h"

#include <pthread.h>

/* Returns whether all went well, and else hands the message to the library's caller. */
bool library_report(exner_error *to, const struct error *err);

struct model_choice {
    const char *name;
    size_t scorer; /* NOT_FOUND: what it was trained for */
    size_t layer;  /* 0: the scorer's own */
    size_t threads;
    bool digesting; /* as in struct model */
};

/* What one call needs for itself. */
struct workspace {
    struct tagger tagger; /* unless the model has a head, only its encoder is in use */
    struct workspace *next;
    size_t callers_threads;
};

struct exner_model {
    struct model model;
    struct head head;
    bool has_head; /* which tags in place of a scorer */
    enum scorer_kind scorer;
    size_t layer, threads;
    const struct device *own_device; /* NULL if its opener closes it */

    pthread_mutex_t idle_lock, gpu_lock; /* a GPU serves one call at a time */
    struct workspace *idle;
    struct arena arena;
};

exner_model *library_open(struct model_choice choice, const struct device *dev,
                          struct progress progress, struct error *err);
/* Around all use of the device. On failure: NULL, and there is nothing to leave. */
struct workspace *library_enter(exner_model *model, struct error *err);
void library_leave(exner_model *model, struct workspace *workspace);

struct tagger_choice {
    struct scorer_settings scoring; /* its layer is the model's */
    size_t labels;
    struct read_settings reading;
    struct progress progress; /* of encoding the examples */
};

extern const struct option_spec labels_options[]; /* in a struct tagger_choice */

struct exner_tagger {
    exner_model *model;
    struct tagger_choice choice;
    struct arena arena;

    pthread_rwlock_t lock; /* of all below */
    struct shelf shelf;
    struct gazetteer gazetteer;
    struct examples examples;
    struct scorer scorer;
    bool solved;      /* the scorer was made from the present examples and gazetteer */
    size_t n_encoded; /* sentences, for all the examples so far */
};

exner_tagger *library_tagger(exner_model *model, struct tagger_choice choice, struct error *err);
exner_id library_add(exner_tagger *tagger, const struct corpus *corpus, const struct names *types,
                     struct error *err);
bool library_set_gazetteer(exner_tagger *tagger, const struct option_files *files,
                           struct error *err);
/* Encodes and solves now, and not in the next tagging. */
bool library_solve(exner_tagger *tagger, struct error *err);
/* The same inside a call. If it succeeds, the caller holds the tagger's lock for reading. */
bool library_hold_solved(exner_tagger *tagger, struct workspace *workspace, struct error *err);

struct shown_entity {
    exner_entity entity;
    exner_contribution *contributions;
    size_t n_contributions;
};

struct exner_result {
    size_t count;
    struct tagging *taggings; /* in words, and with types as numbers */
    struct names types, gazetteer_types;
    struct shown_entity **entities, **matches; /* the same, as exner.h gives them */
    struct arena arena;
};

/* exner_tag() on sentences that have their words. */
exner_result *library_tag(exner_tagger *tagger, const struct sentence *sentences, size_t count,
                          struct error *err);
