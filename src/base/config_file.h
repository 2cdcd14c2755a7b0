/* Config files: lines of `key = value`, among `[sections]` and comments that start with # or ;. */
#pragma once

#include "base/error.h"

#include <stdio.h>

/* The strings last only as long as the call. Sections only group keys for whoever reads the file.
 */
typedef bool config_handler(void *context, const char *key, const char *value, struct error *err);
bool config_file_read(const char *path, config_handler *handle, void *context, struct error *err);

/* One line, with the value in quotes if it needs them. */
void config_file_write_text(FILE *out, const char *key, const char *value);
