/* A training run as a page: its curves and its settings. */
#pragma once

#include "base/error.h"

/* Replaces the folder's report.html, from its log.jsonl and config.ini. The run may be going on. */
bool run_page_write(const char *folder, struct error *err);

#define VERDICT_SIZE 256

/* The page's warning that the run ended worse than it began, or else an empty text. */
bool run_verdict(char text[VERDICT_SIZE], const char *folder, struct error *err);
