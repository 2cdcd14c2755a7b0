/* The names of a finder's types. */
#pragma once

#include "engine/finder.h"

/* Gives the finder's support set its types. */
bool type_names_encode(struct finder *finder, struct encoder *encoder, struct error *err);
