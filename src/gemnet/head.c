#include "gemnet/head.h"

#include "base/json.h"
#include "base/random.h"
#include "data/tags.h"
#include "text/gazetteer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DESCRIPTION "{so so ss ss si}"

const char *const fusion_names[] = { "gate", "concat", NULL };
const char *const match_tags_names[] = { "places", "bio", NULL };

static size_t bits_per_type(const struct head *head)
{
    return head->match_tags == MATCH_BIO ? 2 : 8;
}

size_t head_match_bit(const struct head *head, struct span match, size_t word)
{
    const size_t place = (word > match.first ? 1u : 0u) + (word + 1 < match.end ? 2u : 0u) +
                         (match.score == MATCH_NESTED ? 4u : 0u);
    return 1 + match.type * bits_per_type(head) + place % bits_per_type(head);
}

static bool names_from_json(struct names *names, const json_t *array, size_t limit,
                            struct error *err)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *name = json_string_value(json_array_get(array, i));
        if (!name || names_intern(names, name, strlen(name), err) != i)
            return false;
    }
    return json_is_array(array) && names->count <= limit;
}

static bool choice_from_name(size_t *choice, const char *const *names, const char *name)
{
    for (*choice = 0; names[*choice] && strcmp(names[*choice], name) != 0;)
        ++*choice;
    return names[*choice] != NULL;
}

bool head_describe(struct head *head, const struct checkpoint *checkpoint, struct error *err)
{
    json_t *json = json_loads(checkpoint->header.head, 0, NULL), *labels, *types;
    json_t *cuts = json_object_get(json, "cuts"); /* the first release wrote none */
    const char *fusion, *tags;
    int size = 0;
    const bool ok = json_unpack(json, DESCRIPTION, "labels", &labels, "gazetteer_types", &types,
                                "fusion", &fusion, "match_tags", &tags, "dense_size", &size) == 0 &&
                    names_from_json(&head->labels, labels, HEAD_LABEL_LIMIT, err) &&
                    names_from_json(&head->gazetteer_types, types, GAZETTEER_TYPE_LIMIT, err) &&
                    choice_from_name(&head->fusion, fusion_names, fusion) &&
                    choice_from_name(&head->match_tags, match_tags_names, tags) && size > 0 &&
                    (!cuts || cuts_from_json(&head->cuts, cuts, err));
    head->dense_size = (size_t)size;
    head->first_piece = json_is_true(json_object_get(json, "first_piece"));
    head->lacks_crf = json_is_true(json_object_get(json, "no_crf"));
    json_decref(json);
    return ok || error_set(err, ERROR_MODEL,
                           "%s: the attribute `head` is missing or damaged; restore the file",
                           checkpoint->path);
}

const char *head_description(struct head *head, struct error *err)
{
    json_t *json = json_pack(
        DESCRIPTION, "labels", names_json(&head->labels), "gazetteer_types",
        names_json(&head->gazetteer_types), "fusion", fusion_names[head->fusion], "match_tags",
        match_tags_names[head->match_tags], "dense_size", (int)head->dense_size);
    if (head->cuts.patterns.count > 0)
        json_put(&json, "cuts", cuts_json(&head->cuts));
    if (head->first_piece)
        json_put(&json, "first_piece", json_true());
    if (head->lacks_crf)
        json_put(&json, "no_crf", json_true());
    char *text = json_dumps(json, 0);
    const char *copy = text ? arena_string(&head->arena, text, strlen(text), err) : NULL;
    if (!copy)
        error_out_of_memory(err);
    free(text);
    json_decref(json);
    return copy;
}

static void declare(struct head *head, struct tensor *tensor, const char *module, const char *part,
                    size_t rows, size_t cols, struct error *err)
{
    const char *name = arena_format(&head->arena, err, "head.%s.%s", module, part);
    params_add(&head->params, (struct param){ name, rows, cols, .tensor = tensor }, err);
}

static void declare_linear(struct head *head, struct linear *layer, const char *module, size_t in,
                           size_t out, struct error *err)
{
    *layer = (struct linear){ .in = in, .out = out };
    declare(head, &layer->weight, module, "weight", out, in, err);
    declare(head, &layer->bias, module, "bias", 0, out, err);
}

bool head_init(struct head *head, const struct device *dev, size_t dim, struct error *err)
{
    const bool listed = head_has_gazetteer(head), gated = head_has_gate(head);
    if (listed && dim % 2 != 0)
        return error_set(err, ERROR_MODEL,
                         "GEMNET needs an even hidden size, not %zu; give another --model", dim);
    head->params.memory.dev = dev;
    head->dim = dim;
    head->n_tags = tag_count(head->labels.count);
    head->n_bits = 1 + bits_per_type(head) * head->gazetteer_types.count;
    const size_t size = head->lstm.size = dim / 2, n = head->n_tags;

    if (listed)
        declare_linear(head, &head->dense, "dense", head->n_bits, head->dense_size, err);
    for (size_t way = 0; listed && way < N_DIRECTIONS; way++) {
        const char *module = way == 0 ? "lstm.forward" : "lstm.backward";
        declare_linear(head, &head->lstm.input[way], module, head->dense_size, 4 * size, err);
        declare(head, &head->lstm.recurrent[way], module, "recurrent", 4 * size, size, err);
    }
    if (gated)
        declare_linear(head, &head->gate, "gate", 2 * dim, dim, err);
    declare_linear(head, &head->output, "output", listed && !gated ? 2 * dim : dim,
                   head->own_outputs ? head->n_outputs : n, err);
    declare(head, &head->moves, "crf", "moves", n + 1, n + 1, err);
    return !err->failed && params_allocate(&head->params, err);
}

/* Weights are uniform within this. The usual 1 / the root of the inputs would shrink a match to all
 * but nothing on its way to the gate, since few bits are set; the head then learns to do without.
 */
static double reach_of(const struct head *head, const struct param *param)
{
    if (param->tensor == &head->dense.weight)
        return 1.5;
    const bool feeds_lstm = param->tensor == &head->lstm.input[0].weight ||
                            param->tensor == &head->lstm.input[1].weight;
    return (feeds_lstm ? 2 : 1) / sqrt((double)param->cols);
}

bool head_randomize(struct head *head, uint64_t seed, struct error *err)
{
    const struct params *params = &head->params;
    struct arena arena = { 0 };
    float *host = params_staging(params, &arena, err);
    for (size_t i = 0; host && i < params->count; i++) {
        const struct param *param = &params->items[i];
        if (param->rows == 0 || param->tensor == &head->moves)
            continue;
        struct rng rng = rng_stream(seed, RNG_HEAD, i);
        for (size_t j = 0; j < param_size(param); j++)
            host[j] = (float)((2 * rng_uniform(&rng) - 1) * reach_of(head, param));
        params_set(params, param, host);
    }
    arena_free(&arena);
    return !err->failed;
}

void head_free(struct head *head)
{
    names_free(&head->labels);
    names_free(&head->gazetteer_types);
    cuts_free(&head->cuts);
    params_free(&head->params);
    arena_free(&head->arena);
    *head = (struct head){ 0 };
}
