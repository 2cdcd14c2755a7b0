/* What the editing lane owns. Only its thread may touch it. */
#pragma once

#include "engine/pool.h"
#include "serve/routes.h"

struct lesson {
    double annotation;
    uint64_t example;
};

struct editor {
    struct example_file file;  /* if the service has one */
    struct error file_trouble; /* why it could not be read, the last time that it was tried */
    struct names named;        /* types that need no example */
    struct pool pool;
    uint64_t published; /* the tagger's version */
    char run[17];       /* tells this start of the server from others, whose ids differ */

    /* The examples that came from Label Studio, so that they can go when their annotations do. */
    struct LIST(struct lesson) lessons;
};

/* Sets the service's count and digest of the examples. */
void editor_publish(struct service *service);
/* The file, if it can be changed. On failure: NULL. */
struct example_file *editor_file(struct request *request, struct error *err);
/* Replaces the named types, or on failure leaves them. */
bool editor_name_types(struct service *service, const struct names *types, struct error *err);

/* Adds a text to `one`, with entities that are objects with a "start" and an "end" in code points,
 * and a "label". */
bool example_from_json(struct dataset *one, struct request *request, const json_t *text,
                       const json_t *entities, struct error *err);
