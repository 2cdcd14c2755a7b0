/* jansson with exner's errors. A value that could not be built is NULL, and that spreads to
 * whatever holds it, so only json_write_line() needs a check. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdio.h>

/* A file that holds one object. The caller releases it with json_decref(). All numbers are read
 * as reals, since Python writes integers of any size. */
json_t *json_read_object(const char *path, struct error *err);

/* These take over `item`. */
void json_push(json_t **array, json_t *item);
void json_put(json_t **object, const char *key, json_t *item);
void json_merge(json_t **object, json_t *item);
bool json_write(FILE *out, json_t *item, struct error *err);
bool json_write_line(FILE *out, json_t *item, struct error *err);

/* A file's name as a string. Bytes that are not UTF-8 become U+FFFD. */
json_t *json_path(const char *path);

double json_round(double number, int decimals);
