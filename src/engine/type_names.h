/* `--types`: types that are known by their names, whether or not they have examples. */
#pragma once

#include "engine/finder.h"

/* Interns each name of a list such as "person, start date". The list may be NULL. */
bool type_names_read(struct names *types, const char *list, struct error *err);
/* Refuses names that a finder with this plan could do nothing with. */
bool type_names_check(const struct finder_plan *plan, struct error *err);
/* Gives the finder's support set its types, the named ones too. */
bool type_names_join(struct finder *finder, struct error *err);
