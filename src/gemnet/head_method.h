/* Finding entities with a trained head, which takes no examples. */
#pragma once

#include "infer/method.h"

extern const struct method head_method;
