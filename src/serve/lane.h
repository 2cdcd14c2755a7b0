/* A queue of requests, and the thread that answers them. */
#pragma once

#include "serve/request.h"

#include <pthread.h>

/* Start from { 0 }. */
struct lane {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stirred;
    struct request *first, *last;
    size_t n_unfinished;
    bool is_started, is_closed;
};

/* Its thread runs work(context), which takes requests until lane_is_over(). */
bool lane_start(struct lane *lane, void *(*work)(void *), void *context, struct error *err);
/* Takes no more, and returns once it has answered those that it has. */
void lane_close(struct lane *lane);

/* False if it is full or closed, and then the request has failed. */
bool lane_add(struct lane *lane, struct request *request);
size_t lane_length(struct lane *lane);

/* These are for its own thread. The first gives NULL if nothing comes within that time. */
struct request *lane_take(struct lane *lane, unsigned seconds);
/* Sends one that is not finished to the back. */
void lane_put_back(struct lane *lane, struct request *request);
void lane_finish(struct lane *lane, struct request *request);
bool lane_is_over(struct lane *lane);
