#include "serve/lane.h"

#include <string.h>

bool lane_start(struct lane *lane, void *(*work)(void *), void *context, struct error *err)
{
    *lane = (struct lane){ .lock = PTHREAD_MUTEX_INITIALIZER, .stirred = PTHREAD_COND_INITIALIZER };
    const int failure = pthread_create(&lane->thread, NULL, work, context);
    lane->is_started = failure == 0;
    return lane->is_started ||
           error_set(err, ERROR_MEMORY, "cannot start a thread (%s); raise the limit on processes",
                     strerror(failure));
}

void lane_close(struct lane *lane)
{
    if (!lane->is_started)
        return;
    pthread_mutex_lock(&lane->lock);
    lane->is_closed = true;
    pthread_cond_signal(&lane->stirred);
    pthread_mutex_unlock(&lane->lock);
    pthread_join(lane->thread, NULL);
    lane->is_started = false;
}

static void append(struct lane *lane, struct request *request)
{
    request->next = NULL;
    *(lane->first ? &lane->last->next : &lane->first) = request;
    lane->last = request;
}

bool lane_add(struct lane *lane, struct request *request)
{
    pthread_mutex_lock(&lane->lock);
    const bool is_closed = lane->is_closed, has_room = lane->n_unfinished < QUEUE_LIMIT;
    if (!is_closed && has_room) {
        lane->n_unfinished++;
        append(lane, request);
        pthread_cond_signal(&lane->stirred);
    }
    pthread_mutex_unlock(&lane->lock);
    if (is_closed)
        return request_refuse(request, STATUS_UNAVAILABLE, &request->err, "the server is stopping");
    return has_room ||
           request_refuse(request, STATUS_TOO_MANY, &request->err,
                          "%zu requests are waiting already; try again in a moment", QUEUE_LIMIT);
}

size_t lane_length(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    const size_t length = lane->n_unfinished;
    pthread_mutex_unlock(&lane->lock);
    return length;
}

struct request *lane_take(struct lane *lane, unsigned seconds)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += seconds;
    pthread_mutex_lock(&lane->lock);
    if (!lane->first && !lane->is_closed && seconds > 0)
        pthread_cond_timedwait(&lane->stirred, &lane->lock, &until);
    struct request *request = lane->first;
    if (request)
        lane->first = request->next;
    pthread_mutex_unlock(&lane->lock);
    return request;
}

void lane_put_back(struct lane *lane, struct request *request)
{
    pthread_mutex_lock(&lane->lock);
    append(lane, request);
    pthread_mutex_unlock(&lane->lock);
}

void lane_finish(struct lane *lane, struct request *request)
{
    pthread_mutex_lock(&lane->lock);
    lane->n_unfinished--;
    pthread_mutex_unlock(&lane->lock);
    request_finish(request);
}

bool lane_is_over(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    const bool is_over = lane->is_closed && !lane->first;
    pthread_mutex_unlock(&lane->lock);
    return is_over;
}
