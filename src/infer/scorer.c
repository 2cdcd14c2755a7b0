#include "data/metrics.h"
#include "infer/methods.h"

#include <assert.h>
#include <string.h>

#define MAX_GROUP_TOKENS ((size_t)4096) /* each is compared with every example at once */

const char *const scorer_names[] = { "fit", "hard", "soft", "topk-soft", "vote", "neighbor", NULL };
const char *const labels_names[] = { "sentence", "mention", NULL };

static const struct {
    scorer_prepare_fn *prepare;
    scorer_tag_fn *tag;
} methods[N_SCORERS] = {
    [SCORER_FIT] = { fit_prepare, fit_tag },
    [SCORER_HARD] = { paper_prepare, paper_tag },
    [SCORER_SOFT] = { paper_prepare, paper_tag },
    [SCORER_TOPK_SOFT] = { paper_prepare, paper_tag },
    [SCORER_VOTE] = { paper_prepare, paper_tag },
    [SCORER_NEIGHBOR] = { neighbor_prepare, neighbor_tag },
};

#define FIELD(name) offsetof(struct scorer_settings, name)

/* clang-format off */
static const struct option_spec scorer_options[] = {
    { "layer", OPTION_COUNT, FIELD(layer),
      .help = "from 1; by default the middle for fit, else the last", .min = 1, .max = 1024 },
    { "threshold", OPTION_REAL, FIELD(threshold),
      .help = "least score of an entity; by default 0.3 for fit, else 0", .max = 1 },
    { "top-k", OPTION_COUNT, FIELD(top_k), "5",
      "hard, topk-soft: supports that count", .min = 1, .max = NN_MAX_SUPPORTS },
    { "temperature", OPTION_REAL, FIELD(temperature), "1",
      "soft, topk-soft: T of the attention", .max = 1000 },
    { "exact-limit", OPTION_COUNT, FIELD(exact_limit), "8192",
      "fit: most example words to solve exactly", .max = 32768 },
    { "centres", OPTION_COUNT, FIELD(centres), "3072",
      "fit: example words that stand for more", .min = 1, .max = 32768 },
    { "seed", OPTION_COUNT, FIELD(seed), "1", "of every random choice", .max = UINT32_MAX },
    { 0 },
};
/* clang-format on */

void scorer_add_options(struct options *options, struct scorer_settings *settings)
{
    *settings = (struct scorer_settings){ .threshold = -1 };
    options_add(options, scorer_options, settings);
}

struct scorer_settings scorer_defaults(void)
{
    struct scorer_settings settings;
    scorer_add_options(&(struct options){ 0 }, &settings);
    return settings;
}

enum scorer_kind scorer_for(const char *objective)
{
    if (objective && strcmp(objective, "span") == 0)
        return SCORER_HARD;
    return objective && strcmp(objective, "neighbor") == 0 ? SCORER_NEIGHBOR : SCORER_FIT;
}

bool scorer_check_gazetteer(enum scorer_kind kind, struct error *err)
{
    return kind == SCORER_FIT ||
           error_set(err, ERROR_SETTING,
                     "scorer %s cannot use a gazetteer; give none, or choose scorer fit",
                     scorer_names[kind]);
}

size_t scorer_layer(enum scorer_kind kind, const struct scorer_settings *settings,
                    const struct model *model)
{
    const size_t depth = model->config.n_layers;
    if (settings->layer > 0)
        return settings->layer;
    /* A checkpoint holds only the layers that were trained, so one of `fit` ends at its middle. A
     * tagger's last layer is the one that learnt about words. */
    const bool ends_right = model_trained_for(model, "fit") || model->checkpoint.header.head;
    return kind == SCORER_FIT && !ends_right ? (depth + 1) / 2 : depth;
}

bool scorer_init(struct scorer *scorer, enum scorer_kind kind,
                 const struct scorer_settings *settings, struct bank *bank,
                 const struct examples *examples, struct error *err)
{
    struct taps taps = bank->encoder->taps;
    const struct bert *bert = bank->encoder->pass.bert;
    *scorer = (struct scorer){
        .kind = kind,
        .settings = *settings,
        .dev = bert->dev,
        .dim = bert->config.dim,
        .n_types = examples->n_types,
        .tap = taps_add(&taps, settings->layer),
        .memory.dev = bert->dev,
    };
    assert(taps.count == bank->encoder->taps.count);
    return methods[kind].prepare(scorer, bank, examples, err);
}

bool scorer_tag(const struct scorer *scorer, struct span_list *found,
                const struct encoding *queries, size_t count, struct error *err)
{
    const size_t limit = min_size(scorer->dev->batch_tokens, MAX_GROUP_TOKENS);
    for (size_t next = 0; next < count && !err->failed;) {
        struct query_group group = { queries + next, found + next, .memory.dev = scorer->dev };
        for (; next < count && group.n_tokens < limit; next++, group.count++) {
            group.n_tokens += queries[next].tokens.n_ids;
            group.n_words += queries[next].tokens.n_words;
            found[next].count = 0;
        }
        if (group.n_words > 0)
            methods[scorer->kind].tag(scorer, &group, err);
        for (size_t i = 0; i < group.count; i++)
            spans_drop_below(&group.found[i], scorer->settings.threshold);
        arena_free(&group.arena);
        device_arena_free(&group.memory);
    }
    return !err->failed;
}

void scorer_free(struct scorer *scorer)
{
    arena_free(&scorer->arena);
    device_arena_free(&scorer->memory);
}

const float *group_states(const struct scorer *scorer, struct query_group *group, struct error *err)
{
    float *states = device_floats(&group->memory, group->n_tokens * scorer->dim, err);
    if (states)
        encodings_upload(scorer->dev, states, group->queries, group->count, scorer->tap,
                         scorer->dim);
    return states;
}

float *group_download(struct query_group *group, const float *from, size_t n, struct error *err)
{
    const struct device *dev = group->memory.dev;
    float *host = err->failed ? NULL : arena_alloc(&group->arena, n, sizeof *host, err);
    return host && dev->download(dev, host, from, n * sizeof *host, err) ? host : NULL;
}
