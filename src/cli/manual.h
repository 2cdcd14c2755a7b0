/* What is generated from the commands and their option tables. */
#pragma once

#include "cli/flags.h"

/* In roff, for section 1. */
void man_page_write(FILE *out);
/* A script for bash to source. */
void completion_write(FILE *out);
