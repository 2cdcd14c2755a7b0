/* What rules do to a result: `never` drops entities, and those of `always` win overlaps. */
#include "engine/result.h"

#include <stdlib.h>
#include <string.h>

struct ruling {
    exner_result *result;
    struct matcher matcher;
    exner_rule *shown; /* for each rule; zero until an entity points to it */
    struct hit_list hits;
    struct error *err;
};

static const exner_rule *show_rule(struct ruling *ruling, size_t number)
{
    const struct rule *rule = &ruling->matcher.rules->list.items[number];
    struct arena *arena = &ruling->result->arena;
    exner_rule *shown = &ruling->shown[number];
    if (!shown->file)
        *shown = (exner_rule){ arena_format(arena, ruling->err, "%s", rule->file), rule->line,
                               arena_format(arena, ruling->err, "%s", rule->pattern) };
    return shown;
}

static struct shown_entity show_hit(struct ruling *ruling, struct hit hit)
{
    const struct names *types = &ruling->result->types;
    const char *name = ruling->matcher.rules->list.items[hit.rule].type;
    const size_t type = names_find(types, name, strlen(name));
    return (struct shown_entity){ { hit.start, hit.end, types->items[type], 1, -1 },
                                  .rule = show_rule(ruling, hit.rule),
                                  .type = (uint32_t)type };
}

/* Whether a `never` rule drops it. */
static bool drops(struct ruling *ruling, struct shown_text *text, struct shown_entity shown)
{
    const exner_entity entity = shown.entity;
    const size_t rule =
        matcher_forbids(&ruling->matcher, entity.start, entity.end, entity.label, ruling->err);
    if (rule != NOT_FOUND && ruling->result->explained) {
        shown.rule = show_rule(ruling, rule);
        (void)list_push(&text->dropped, shown, ruling->err);
    }
    return rule != NOT_FOUND;
}

static bool stands(struct ruling *ruling, struct shown_text *text, struct shown_entity shown,
                   bool is_overlapped)
{
    if (drops(ruling, text, shown))
        return false;
    if (is_overlapped)
        (void)list_push(&text->overruled, shown, ruling->err);
    return !is_overlapped;
}

/* Left to right; then the longest, and the first rule. */
static int compare_hits(const void *left, const void *right)
{
    const struct hit *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    return (a->rule > b->rule) - (a->rule < b->rule);
}

static int compare_entities(const void *left, const void *right)
{
    const struct shown_entity *a = left, *b = right;
    return compare_hits(&(struct hit){ a->entity.start, a->entity.end, a->type },
                        &(struct hit){ b->entity.start, b->entity.end, b->type });
}

/* Leaves the hits that stand, left to right. */
static void find_hits(struct ruling *ruling, struct shown_text *text)
{
    struct hit_list *hits = &ruling->hits;
    hits->count = 0;
    if (matcher_find(&ruling->matcher, hits, ruling->err) && hits->count > 1)
        qsort(hits->items, hits->count, sizeof *hits->items, compare_hits);
    size_t kept = 0;
    for (size_t i = 0; i < hits->count && !ruling->err->failed; i++) {
        const struct hit hit = hits->items[i];
        if (stands(ruling, text, show_hit(ruling, hit),
                   kept > 0 && hits->items[kept - 1].end > hit.start))
            hits->items[kept++] = hit;
    }
    hits->count = kept;
}

static void sort_entities(struct shown_list *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_entities);
}

static bool rule_on(struct ruling *ruling, struct shown_text *text)
{
    const struct hit_list *hits = &ruling->hits;
    struct shown_list *entities = &text->entities;
    find_hits(ruling, text);
    size_t kept = 0;
    for (size_t i = 0, next = 0; i < entities->count; i++) {
        const struct shown_entity shown = entities->items[i];
        while (next < hits->count && hits->items[next].end <= shown.entity.start)
            next++;
        if (stands(ruling, text, shown,
                   next < hits->count && hits->items[next].start < shown.entity.end))
            entities->items[kept++] = shown;
    }
    entities->count = kept + hits->count;
    if (!list_reserve(entities, entities->count, ruling->err))
        return false;
    /* Merges the hits in, from the right. */
    for (size_t n_hits = hits->count; n_hits > 0;) {
        struct shown_entity *last = &entities->items[kept + n_hits - 1];
        if (kept > 0 && entities->items[kept - 1].entity.start > hits->items[n_hits - 1].start)
            *last = entities->items[--kept];
        else
            *last = show_hit(ruling, hits->items[--n_hits]);
    }
    sort_entities(&text->dropped);
    sort_entities(&text->overruled);
    return !ruling->err->failed;
}

bool result_apply_rules(exner_result *result, const struct rules *rules,
                        const struct sentence *sentences, struct error *err)
{
    struct ruling ruling = { result, .err = err };
    ruling.shown = arena_alloc(&result->arena, rules->list.count, sizeof *ruling.shown, err);
    if (matcher_init(&ruling.matcher, rules, err))
        names_copy(&result->types, &rules->types, err);
    for (size_t i = 0; i < result->count && !err->failed; i++) {
        matcher_set_text(&ruling.matcher, sentences[i].text);
        if (rule_on(&ruling, &result->texts[i]))
            continue;
        if (sentences[i].file)
            error_prefix(err, "%s:%zu", sentences[i].file, sentences[i].line);
        else
            error_prefix(err, "texts[%zu]", i);
    }
    matcher_free(&ruling.matcher);
    free(ruling.hits.items);
    return !err->failed;
}
