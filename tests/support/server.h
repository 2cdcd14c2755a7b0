/* An HTTP server on the loopback address, in a thread of the test. */
#pragma once

#include <stdio.h>

/* Writes the whole response. `request` ends after its headers. */
typedef void server_answer(FILE *client, const char *request);

/* Returns its URL, which ends in a slash. */
const char *server_start(server_answer *answer);
/* A cmocka tear-down. */
int server_stop(void **state);
