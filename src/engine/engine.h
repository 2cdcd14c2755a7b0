/* A model that is ready to find entities: weights that many threads share, and a workspace for
 * each call in flight. */
#pragma once

#include "engine/finder.h"
#include "gemnet/head.h"

#include <pthread.h>
#include <stdatomic.h>

struct engine_choice {
    const char *model;
    struct option_numbers scorers; /* none: what the model was trained for */
    size_t layer;                  /* 0: each scorer's own */
    size_t threads;                /* 0: as many as the caller uses */
    bool no_types;  /* the user gave no examples or names, so a token classifier's head tags */
    bool digesting; /* banks need it; see struct model */
};

extern const struct option_spec layer_options[]; /* in a struct engine_choice */

/* What one call needs for itself. */
struct workspace {
    struct encoder encoder;
    struct workspace *next;
    size_t callers_threads;
};

/* Start from { 0 }. It must not move. */
struct engine {
    struct model model;
    const char *whole_name;                        /* that finds the model from any folder */
    struct head head;                              /* zero unless it is the scorer */
    struct approach approaches[OPTION_LIST_LIMIT]; /* a tagger takes the first */
    size_t n_approaches, threads;
    struct taps taps; /* of them all */

    pthread_mutex_t idle_lock, gpu_lock; /* a GPU serves one call at a time */
    struct workspace *idle;
    atomic_size_t n_encoded; /* passages, in the calls that have ended */
    struct arena arena;
};

/* Reads all but the weights. Call engine_close() whatever this returns. */
bool engine_open(struct engine *engine, const struct engine_choice *choice,
                 struct progress progress, struct error *err);
/* Loads as many layers as its scorers read. The device must outlive it. */
bool engine_load(struct engine *engine, const struct device *dev, struct error *err);
void engine_close(struct engine *engine);

/* False if its trained head tags. One that is not yet open takes them. */
bool engine_takes_examples(const struct engine *engine);
/* The same, with an error for false. */
bool engine_check_takes_examples(const struct engine *engine, struct error *err);
/* The types that it finds without examples. */
const struct names *engine_own_types(const struct engine *engine);

enum gazetteer_need {
    GAZETTEER_OPTIONAL, /* for a scorer that takes examples, if it can use one at all */
    GAZETTEER_EXPECTED, /* it was trained with one, and finds less with none */
    GAZETTEER_UNREAD,   /* it was trained without */
};

enum gazetteer_need engine_gazetteer_need(const struct engine *engine);
/* Refuses names that it could not use. It sets the source's `known_types` itself. Call
 * gazetteer_free() on the zeroed gazetteer whatever this returns. */
bool engine_load_gazetteer(const struct engine *engine, struct gazetteer *gazetteer,
                           struct gazetteer_source source, struct error *err);

/* For a finder with its first approach. */
struct finder_plan engine_plan(const struct engine *engine, const struct gazetteer *gazetteer,
                               struct scorer_settings settings);

/* Around all use of the device. On failure: NULL, and there is nothing to leave. */
struct workspace *engine_enter(struct engine *engine, struct error *err);
void engine_leave(struct engine *engine, struct workspace *workspace);
