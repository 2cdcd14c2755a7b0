/* Web and e-mail addresses, which hold names that are no mentions of them. */
#pragma once

#include <stddef.h>

/* The byte after the last ASCII letter or digit of the address that starts at `start`, or `start`
 * if none does. `text` ends with a NUL. */
size_t address_end(const char *text, size_t start);
