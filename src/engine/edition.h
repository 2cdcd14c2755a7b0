/* Inside a tagger. Private to src/engine.
 *
 * Calls tag with an edition: a finder of the examples and the gazetteer as they were at one
 * version. A newer one is built outside the tagger's lock and swapped in, and the old one lives
 * until the last call that holds it ends.
 *
 * Locks are taken in this order: `saving`, the engine's GPU, `building`, `lock`. */
#pragma once

#include "engine/tagger.h"

struct shared_gazetteer {
    struct gazetteer gazetteer;
    atomic_size_t holders;
};

void shared_gazetteer_release(struct shared_gazetteer *shared);

/* Rules act on what a finder has found, so new ones need no new edition. */
struct shared_rules {
    struct rules rules;
    atomic_size_t holders;
};

void shared_rules_release(struct shared_rules *shared);

struct edition {
    struct finder finder;
    struct shared_gazetteer *names;
    uint64_t version;
    atomic_size_t holders;
};

struct tagger {
    struct engine *engine;
    struct tagger_settings settings;
    pthread_mutex_t saving;        /* so that an older bank cannot replace a newer one */
    struct file_version bank_read; /* under that: the bank that it started from, if any */
    pthread_mutex_t building;      /* of the examples' encodings, and of the next edition */

    pthread_mutex_t lock; /* of all below; nothing is encoded or solved under it */
    struct examples examples;
    char *named_types; /* once tagger_name_types() has set them */
    struct shared_gazetteer *names;
    struct shared_rules *rules; /* NULL if it has none */
    struct edition *edition;    /* the newest; NULL at first */
    uint64_t version;           /* counts the changes */
    uint64_t promised;          /* the newest whose call has returned, which tagging must show */
    size_t n_calls;             /* in flight */
    size_t n_eager;             /* how many more changes build their own edition */
    /* Since the last change: */
    size_t n_callers; /* 0, 1, or 2 for more */
    pthread_t first_caller;
};

/* The tagger as it is now, not yet built. On failure: NULL. */
struct edition *edition_take(struct tagger *tagger, struct error *err);
/* It may be NULL. One that was built on a GPU needs the engine's lock. */
void edition_release(struct edition *edition);

/* One use of a tagger. */
struct call {
    struct tagger *tagger;
    struct workspace *workspace;
    struct edition *edition;
};

/* Holds an edition of at least that version and the promised one, which it builds if need be. On
 * failure there is nothing to end. */
bool call_begin(struct call *call, struct tagger *tagger, uint64_t version, struct error *err);
/* The same for the promised one. If it must encode examples, it reports here, and not to the
 * tagger's own listener. */
bool call_begin_watched(struct call *call, struct tagger *tagger, struct progress progress,
                        struct error *err);
/* The same with an edition of its own, which is not built. */
bool call_begin_aside(struct call *call, struct tagger *tagger, struct error *err);
void call_end(struct call *call);
