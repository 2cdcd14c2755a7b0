/* What exner needs of a Label Studio project's XML: its first <Labels> on a <Text>. */
#pragma once

#include "base/names.h"

/* Start from { 0 }. */
struct label_config {
    const char *from_name, *to_name; /* of the Labels, and of their Text */
    const char *key;                 /* of the text in a task's data */
    struct names labels;             /* as results write them; it owns the strings above too */
};

/* Call names_free() on its labels whatever this returns. */
bool label_config_read(struct label_config *config, const char *xml, struct error *err);
