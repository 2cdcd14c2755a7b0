/* The CPU's memory, beyond its entries in the op table. */
#pragma once

#include <stddef.h>

/* Aligned room that this thread may use until it asks again. On failure: NULL, so the op must be
 * left undone, and the thread's next download() reports it. */
void *cpu_scratch(size_t bytes);
