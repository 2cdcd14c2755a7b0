/* The connections, on libmicrohttpd. One thread has them all, and never waits for the model: a
 * request that goes to a lane is put to sleep until its reply is there. */
#pragma once

#include "serve/access.h"
#include "serve/service.h"

/* Fill in the first group, and zero the rest. It must not move. */
struct http {
    struct service *service;
    struct access access;
    size_t port; /* 0 takes a free one, and is then set */

    struct MHD_Daemon *daemon;
    struct LIST(struct connection *) connections;
    size_t limit;              /* of those */
    uint64_t clock;            /* counts what happens to them */
    atomic_size_t n_in_flight; /* requests, from their headers to the end of their replies */
};

/* Until the service is ready, every route answers 503. Call http_stop() whatever this returns. */
bool http_start(struct http *http, struct error *err);
/* Gives the requests in flight their answers, stops the service, and closes all. */
void http_stop(struct http *http);
