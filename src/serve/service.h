/* What the routes share. One thread reads and writes all connections, and hands each request that
 * needs the model to a lane:
 *
 *   tagging   joins the texts of many requests into batches                      tagging.c
 *   bulk      the same for large requests, so that small ones need not wait        tagging.c
 *   editing   owns the file of examples, the types and the suggestions           editing.c
 *   review    makes the slow audits and explanations, at a lower priority        review.c
 *
 * The lanes share only the tagger, the texts, which never change, and a few atomic numbers. */
#pragma once

#include "serve/lane.h"

#include "engine/tagger.h"

#include <stdatomic.h>

enum phase { PHASE_STARTING, PHASE_READY, PHASE_STOPPING };

/* What there is to serve. It must outlive the service. */
struct offer {
    struct tagger *tagger;
    const struct engine *engine;
    struct scorer_settings settings;
    size_t threads;

    const char *path; /* of the examples that can be changed; or NULL */
    struct read_settings reading;
    uint64_t first_id; /* of those */

    const struct document *documents; /* to label, with no fillers */
    const struct sentence *texts;     /* of those */
    size_t n_texts;
    struct record_style style;

    void (*warn)(void *context, const char *message); /* it may be NULL */
};

/* Start from { 0 }. */
struct service {
    _Atomic enum phase phase; /* the rest is set before it is ready */
    struct offer offer;
    struct lane lanes[N_LANES];
    struct editor *editor;
    struct reviewer *reviewer;

    _Atomic uint64_t examples_digest; /* it changes whenever they or the types do */
    atomic_size_t n_examples, n_tagged, n_batches;
    /* These two are the connections' thread's own. */
    size_t n_connections, n_replies[6]; /* by the status's first digit */
};

/* Call service_stop() whatever this returns. */
bool service_start(struct service *service, struct offer offer, struct error *err);
/* Answers all that is waiting first. */
void service_stop(struct service *service);

/* Sets the request's route and id. If the path has routes but not of that method, `allowed` lists
 * theirs. */
#define ALLOWED_SIZE 48
bool route_find(struct request *request, const char *method, const char *path,
                char allowed[ALLOWED_SIZE], struct error *err);
/* Where a request with a route and its whole body waits. */
struct lane *lane_of(const struct request *request);
