/* One request, from its body to its reply. One thread has it at a time. */
#pragma once

#include "report/tag_record.h"

/* docs/serve.md states each of these. */
#define BODY_LIMIT ((size_t)1 << 20) /* bytes */
#define SMALL_BODY ((size_t)8 << 10) /* a larger one is tagged in the bulk lane */
#define REQUEST_TEXTS ((size_t)1000)
#define REQUEST_TEXT_LIMIT ((size_t)256 << 10) /* bytes */
#define QUEUE_LIMIT ((size_t)256)              /* requests that wait for one lane */
#define CONNECTION_LIMIT ((size_t)900)         /* more than can wait, and under 1,024 files */
#define IDLE_SECONDS 30

enum status {
    STATUS_OK = 200,
    STATUS_CREATED = 201,
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_NO_SUCH_METHOD = 405,
    STATUS_CONFLICT = 409,
    STATUS_TOO_LARGE = 413,
    STATUS_UNPROCESSABLE = 422,
    STATUS_TOO_MANY = 429,
    STATUS_FAILED = 500,
    STATUS_UNAVAILABLE = 503,
};

struct service;
struct request;

/* Each has a thread, but for the first: those routes never wait, and run on the connections' own.
 */
enum lane_name { LANE_NONE, LANE_TAGGING, LANE_BULK, LANE_EDITING, LANE_REVIEW, N_LANES };

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order of the table's columns */
struct route {
    const char *method, *path; /* {id} stands for a number */
    enum lane_name lane;
    /* Writes the reply. In the lanes that tag, it sets the texts, and writes what comes before
     * them.
     */
    bool (*run)(struct request *request, struct error *err);
    /* There, this writes the result of the request's text `i`. Commas go between. */
    bool (*write)(struct request *request, size_t i, struct tagged text, struct error *err);
    const char *type; /* of the reply; NULL for JSON */
    bool is_open;     /* it needs no token */
};

struct request {
    struct service *service;
    const struct route *route; /* NULL if there is none */
    uint64_t id;               /* in the path */
    struct text_list query;    /* keys and values in turn */
    struct char_list body;
    json_t *json; /* the body, once it is read */

    unsigned status; /* 0 until it is set: then 200, or one that suits the error */
    struct error err;
    FILE *out;
    char *reply;
    size_t reply_size;

    struct {
        const struct document *items;
        size_t count, n_tagged;
        const char *closing; /* of the reply */
    } texts;
    void *state; /* the route's own */
    struct arena arena;

    struct request *next; /* in a lane */
    void (*on_reply)(struct request *request);
    void *connection;
};

/* Fails with that status. */
#define request_refuse(request, its_status, err, ...)                                              \
    ((request)->status = (its_status), error_set(err, ERROR_INPUT, __VA_ARGS__))

/* Ends the reply, or puts {"error": ...} in its place, and calls on_reply(). */
void request_finish(struct request *request);
void request_free(struct request *request);

/* The body, which must be an object. It lasts as long as the request. On failure: NULL. */
json_t *request_json(struct request *request, struct error *err);
/* NULL if the query has no such key. */
const char *request_parameter(const struct request *request, const char *key);
/* Leaves *number alone if the query has no such key. */
bool request_number(struct request *request, size_t *number, const char *key, size_t least,
                    size_t most, struct error *err);
/* A string of the body that is fit to tag. `place` names it. On failure: NULL. */
const char *request_text(struct request *request, const json_t *value, const char *place,
                         struct error *err);
/* Sets request->texts from an array of such strings. */
bool request_take_texts(struct request *request, const json_t *array, const char *place,
                        struct error *err);
/* Takes over `json`. */
bool reply_json(struct request *request, json_t *json, struct error *err);
