#include "report/audit_record.h"

#include "report/scores.h"

json_t *example_json(const struct sentence *example)
{
    return json_pack("{ss so sI}", "text", example->text, "file", json_path(example->file), "line",
                     (json_int_t)example->line);
}

json_t *mark_json(struct text_place *at, const struct sentence *example, struct span span,
                  const struct names *types)
{
    const struct word bytes = span_bytes(example->words, span);
    return entity_json(at,
                       &(exner_entity){ bytes.start, bytes.end, .label = types->items[span.type] });
}

static json_t *span_json(const struct sentence *example, struct span span,
                         const struct names *types)
{
    struct text_place at = { .text = example->text };
    return span.end == span.first ? json_null() : mark_json(&at, example, span, types);
}

json_t *audit_json(const struct audit *audit, const struct listing *listing, size_t limit,
                   bool with_ids)
{
    const struct dataset *all = &listing->examples;
    json_t *json = scores_json(audit->tallies, 1, &all->types), *suspects = json_array();
    json_object_del(json, "f1_sd");
    json_put(&json, "examples", json_integer((json_int_t)all->corpus.count));
    for (size_t i = 0; i < min_size(limit, audit->suspects.count); i++) {
        const struct suspect *s = &audit->suspects.items[i];
        const struct sentence *example = &all->corpus.items[s->example];
        json_t *item = example_json(example);
        json_merge(&item, json_pack("{ss sf so so}", "doubt", doubt_names[s->doubt], "margin",
                                    json_round(s->margin, 4), "marked",
                                    span_json(example, s->marked, &all->types), "suggested",
                                    span_json(example, s->suggested, &all->types)));
        if (with_ids)
            json_put(&item, "id", json_integer((json_int_t)listing->ids[s->example]));
        json_push(&suspects, item);
    }
    json_put(&json, "suspects", suspects);
    return json;
}
