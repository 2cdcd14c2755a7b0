/* A request to a model hub, tried again while its failure may pass. */
#pragma once

#include "base/progress.h"

#include <stdio.h>

/* The strings are empty where the hub does not say. */
struct answer {
    long status;                 /* HTTP's */
    char commit[41];             /* of the repository */
    char digest[65];             /* of the content: a Git blob's SHA-1, or its SHA-256 */
    char code[32], message[200]; /* of an error, in printable ASCII */
    double wait;                 /* the seconds that it asks for before another try; else -1 */
};

struct request {
    const char *url;
    const char *token; /* sent only to the URL's own host; may be NULL */
    const char *task;  /* what progress calls it */
    struct progress progress;
};

/* Both fail only if no whole answer comes. */

/* Asks about the file without fetching it. */
bool http_head(struct answer *answer, const struct request *request, struct error *err);
/* Fetches what follows the position of `body`, or all of it again if the server will not resume. */
bool http_get(struct answer *answer, FILE *body, const struct request *request, struct error *err);

/* Reports an answer that is not the file. Returns false. */
bool http_refuse(const struct answer *answer, const struct request *request, struct error *err);
