/* An audit as JSON. */
#pragma once

#include "engine/tagger.h"
#include "report/tag_record.h"

/* Its scores, and its first `limit` suspects; those with their examples' ids if asked. */
json_t *audit_json(const struct audit *audit, const struct listing *listing, size_t limit,
                   bool with_ids);
/* {"text", "file", "line"} */
json_t *example_json(const struct sentence *example);
/* As entity_json(), for a span of an example's words. */
json_t *mark_json(struct text_place *at, const struct sentence *example, struct span span,
                  const struct names *types);
