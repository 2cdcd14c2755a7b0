/* An audit as JSON. */
#pragma once

#include "base/json.h"
#include "engine/tagger.h"

/* Its scores, and its first `limit` suspects; those with their examples' ids if asked. */
json_t *audit_json(const struct audit *audit, const struct listing *listing, size_t limit,
                   bool with_ids);
/* {"text", "file", "line"} */
json_t *example_json(const struct sentence *example);
/* {"start", "end", "text", "label"} in code points; null for an empty span. */
json_t *span_json(const struct sentence *example, struct span span, const struct names *types);
