/* One example as a line of a file of examples. */
#pragma once

#include "data/read.h"

#include <stdio.h>

/* Writes `one`'s sentence, with no line end, as a marked line or as a JSON record. `old` is the
 * line that it replaces, or "". A record's other keys, and its marks that stay, are copied as they
 * were written. */
bool example_line_write(FILE *out, enum input_format format, const struct dataset *one,
                        const char *old, struct error *err);
