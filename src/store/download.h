/* One verified HTTP download from a model hub. */
#pragma once

#include "base/error.h"
#include "base/progress.h"

struct download {
    const char *url;
    const char *token; /* sent only to the URL's own host; may be NULL */
    const char *task;  /* what progress calls it */
    struct progress progress;

    /* Set by download_ask(); the strings are empty if the hub does not say. */
    long status;     /* HTTP's */
    char commit[41]; /* of the repository */
    char digest[65]; /* of the content: a Git blob's SHA-1, or its SHA-256 */
};

/* Asks about the file without fetching it. Fails only if there is no answer. */
bool download_ask(struct download *download, struct error *err);
/* Fetches it. `path` appears only once the content is whole and matches the digest. */
bool download_to(struct download *download, const char *path, struct error *err);
