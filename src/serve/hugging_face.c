/* Hugging Face's token-classification route. Every way of grouping gives exner's own entities, and
 * "none" gives their words. */
#include "serve/routes.h"

#include <string.h>

struct classification {
    bool by_words;
    const json_t *ignored; /* labels; or NULL */
};

static bool read_parameters(struct classification *own, struct request *request,
                            const json_t *parameters, struct error *err)
{
    static const char *const strategies[] = { "none", "simple", "first", "average", "max" };
    const json_t *strategy = json_object_get(parameters, "aggregation_strategy");
    bool is_known = !strategy || json_is_null(strategy);
    for (size_t i = 0; i < COUNT(strategies) && json_is_string(strategy); i++)
        if (strcmp(json_string_value(strategy), strategies[i]) == 0)
            is_known = true, own->by_words = i == 0;
    own->ignored = json_object_get(parameters, "ignore_labels");
    bool are_names = !own->ignored || json_is_null(own->ignored) || json_is_array(own->ignored);
    for (size_t i = 0; i < json_array_size(own->ignored); i++)
        are_names = are_names && json_is_string(json_array_get(own->ignored, i));
    return (is_known && are_names &&
            (!parameters || json_is_null(parameters) || json_is_object(parameters))) ||
           request_refuse(request, STATUS_BAD_REQUEST, err,
                          "parameters: give an object, where aggregation_strategy is none, simple, "
                          "first, average or max, and ignore_labels is an array of strings");
}

bool post_token_classification(struct request *request, struct error *err)
{
    json_t *body = request_json(request, err), *inputs = json_object_get(body, "inputs");
    struct classification *own = request->state = arena_alloc(&request->arena, 1, sizeof *own, err);
    if (err->failed || !read_parameters(own, request, json_object_get(body, "parameters"), err))
        return false;
    const bool is_list = json_is_array(inputs);
    fputs(is_list ? "[" : "", request->out);
    request->texts.closing = is_list ? "]" : "";
    if (is_list)
        return request_take_texts(request, inputs, "inputs", err);
    json_t *one = request_text(request, inputs, "inputs", err) ? json_pack("[O]", inputs) : NULL;
    const bool ok = !err->failed && request_take_texts(request, one, "inputs", err);
    json_decref(one);
    return ok;
}

static void add_item(json_t **items, const struct classification *own, const char *label,
                     struct text_place *at, struct word bytes, double score)
{
    for (size_t i = 0; i < json_array_size(own->ignored); i++)
        if (label && strcmp(json_string_value(json_array_get(own->ignored, i)), label) == 0)
            return;
    text_place_move(at, bytes.start, bytes.end);
    json_push(items, json_pack("{ss sf ss% sI sI}", own->by_words ? "entity" : "entity_group",
                               label, "score", json_round(score, 4), "word", at->text + bytes.start,
                               bytes.end - bytes.start, "start", (json_int_t)at->start, "end",
                               (json_int_t)at->end));
}

bool write_token_classes(struct request *request, size_t i, struct tagged text, struct error *err)
{
    (void)i;
    const struct classification *own = request->state;
    const struct shown_text *shown = tagged_shown(text);
    const struct word *word = shown->words.items, *end = word + shown->words.count;
    struct text_place at = { .text = text.document->sentence.text };
    json_t *items = json_array();
    for (size_t e = 0, done = 0; e < shown->entities.count; e++) {
        const exner_entity *entity = &shown->entities.items[e].entity;
        if (!own->by_words)
            add_item(&items, own, entity->label, &at, (struct word){ entity->start, entity->end },
                     entity->score);
        if (!own->by_words || entity->start < done) /* those of `vote` may overlap */
            continue;
        done = entity->end;
        while (word < end && word->end <= entity->start)
            word++;
        for (const struct word *w = word; w < end && w->start < entity->end; w++) {
            char tag[TYPE_NAME_LIMIT + 3];
            snprintf(tag, sizeof tag, "%c-%s", w == word ? 'B' : 'I', entity->label);
            add_item(
                &items, own, tag, &at,
                (struct word){ max_size(w->start, entity->start), min_size(w->end, entity->end) },
                entity->score);
        }
    }
    return reply_json(request, items, err);
}
