/* An HTTP server on the loopback address, in a thread of the test. */
#pragma once

#include <stdio.h>

/* Writes the whole response. `request` ends after its headers. */
typedef void server_answer(FILE *client, const char *request);

/* Returns its URL, which ends in a slash. */
const char *server_start(server_answer *answer);
/* Makes a new certificate for that server, and writes it to this file. The server then also speaks
 * TLS, at the URL that this returns. */
const char *server_certify(const char *path);
/* A cmocka tear-down. */
int server_stop(void **state);
