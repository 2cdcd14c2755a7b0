/* Who may ask. The server writes a file, and any web page can make a browser send it requests. */
#pragma once

#include "base/options.h"
#include "serve/request.h"

#include <sys/socket.h>

struct access {
    const char *token;         /* NULL if none is needed */
    const char *host;          /* as it was told to listen on */
    struct option_files names; /* others that it goes by */
};

/* The headers that matter; each may be NULL. */
struct credentials {
    const char *host, *origin, *fetch_site, *fetch_mode, *authorization;
    const char *password; /* of Basic authentication */
};

bool address_is_loopback(const struct sockaddr *address);
/* `own` is the address that the connection came to. */
bool access_check(const struct access *access, struct request *request, struct credentials given,
                  const struct sockaddr *own, struct error *err);
