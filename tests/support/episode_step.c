#include "episode_step.h"

#include "nn/cpu/cpu.h"
#include "train/run.h"

const struct objective_case objective_cases[12] = {
    { "ce", OBJECTIVE_SPAN, LOSS_CE },
    { "bce", OBJECTIVE_SPAN, LOSS_BCE },
    { "neighbor", OBJECTIVE_NEIGHBOR, LOSS_CE },
    { "fit", OBJECTIVE_FIT, LOSS_CE },
    { "tagger", OBJECTIVE_TAGGER },
    { "gemnet", OBJECTIVE_GEMNET },
    { "concat", OBJECTIVE_GEMNET, .fusion = FUSION_CONCAT, .match_tags = MATCH_BIO },
    { "names", OBJECTIVE_NAMES },
    { "names+fit", OBJECTIVE_NAMES_FIT },
    { "proto", OBJECTIVE_PROTO },
    { "tagger", OBJECTIVE_TAGGER, .no_crf = true, .io = true },
    { "tagger", OBJECTIVE_TAGGER, .no_crf = true },
};

float *expected_tensor(const char *family, const char *group, const char *name, size_t rows,
                       size_t cols)
{
    float *values = zeros(max_size(rows, 1) * cols, sizeof *values);
    struct safetensors file;
    const char *folder = family ? family_folder(family) : "tests/fixtures";
    assert_ok(safetensors_open(&file, format("%s/expected.safetensors", folder), &err));
    assert_ok(safetensors_read(&file, values, format("%s/%s", group, name), rows, cols, &err));
    safetensors_close(&file);
    return values;
}

bool load_source(struct source *source, const char *path, const struct model *model,
                 const struct train_settings *settings)
{
    struct named_data data = { path, 1 };
    const bool ok =
        corpus_read(&data.dataset.corpus, &data.dataset.types, path, AS_FOUND, 0, &err) &&
        source_load(source, &data, model, settings, &err);
    dataset_free(&data.dataset); /* the source points only to its `file`, which is the path */
    return ok;
}

/* With PyTorch's weights if the fixtures have them, and all the fixture's sentences as one batch.
 */
static void add_head(struct step *s, const struct objective_case *c)
{
    static size_t all[] = { 0, 1, 2, 3, 4, 5, 6 };
    s->episode = (struct episode){ &s->source, .n_queries = COUNT(all), .queries = all };
    assert_ok(supervision_load(&s->supervision, &s->source, &s->model, &s->settings, &err));
    assert_ok(supervision_start(&s->supervision, &s->model, 1, &err));
    struct params *params = s->params[s->n_params++] = &s->supervision.head.params;
    for (const struct param *p = params->items; !c->family && p < params->items + params->count;
         p++)
        params_set(params, p,
                   expected_tensor(NULL, format("%s/start", c->name), p->name, p->rows, p->cols));
}

/* The fixture's episode. Its first query has two mentions of one way and one of the other, so it is
 * a negative for neither; its second has no entity. */
struct step *step_open(const struct device *dev, const struct objective_case *c, double dropout,
                       double negative_share)
{
    static size_t types[] = { 0, 1 }, queries[] = { 0, 1, 2 };
    static struct mention supports[] = { { 3, 0 }, { 4, 0 }, { 5, 0 }, { 6, 0 } };
    struct step *s = zeros(1, sizeof *s);
    s->settings = (struct train_settings){
        .objective = c->objective,
        .loss = c->loss,
        .ways = 2,
        .supports = 2,
        .queries = 3,
        .temperature = 3,
        .negative_share = negative_share,
        .max_length = 28,
        .dropout = dropout,
        .attention_dropout = dropout,
        .anchor = 1.5,
        .train_share = 1,
        .no_crf = c->no_crf,
        .io = c->io,
        .fusion = c->fusion,
        .match_tags = c->match_tags,
        .dense_size = 6,
        .drop_sentences = dropout,
        .drop_matches = dropout,
        .drop_words = dropout,
        .coverage = 1,
        .gazetteers = { { "tests/fixtures/gazetteer.tsv" }, 1 },
    };
    const char *folder = c->family ? family_folder(c->family) : TINY;
    assert_ok(model_open(&s->model, folder, (struct progress){ 0 }, &err));
    assert_ok(model_load(&s->model, dev, 2, WEIGHTS_PLAIN, &err));
    assert_ok(params_start_training(&s->model.bert.params, &err));
    assert_ok(load_source(&s->source, "tests/fixtures/episode.txt", &s->model, &s->settings));
    s->episode = (struct episode){ &s->source, 2, 3, 2, types, supports, queries };
    s->params[s->n_params++] = &s->model.bert.params;
    if (is_supervised(&s->settings))
        add_head(s, c);
    if (teaches_names(&s->settings)) {
        assert_ok(source_names_load(&s->source, 1, &s->model, NULL, &s->settings, &err));
        s->params[s->n_params++] = &s->model.name_head.params;
    }
    /* An anchor that differs from the model, as after some training. */
    assert_ok(model_open(&s->anchor, folder, (struct progress){ 0 }, &err));
    assert_ok(model_load(&s->anchor, dev, 2, WEIGHTS_PLAIN, &err));
    const struct linear *down = &s->anchor.bert.layers[1].down;
    dev->zero(dev, down->weight.value, down->in * down->out * sizeof(float));
    params_round(&s->anchor.bert.params);
    step_widen(s, 1);
    return s;
}

void step_widen(struct step *s, size_t n_episodes)
{
    struct objective common = { &s->settings, &s->model, s->model.bert.dev };
    common.supervision = is_supervised(&s->settings) ? &s->supervision : NULL;
    episode_limits_include(&common.limits, &s->episode);
    group_free(&s->group);
    assert_ok(group_init(&s->group, &common,
                         objectives[s->settings.objective].solves ? &s->anchor.bert : NULL,
                         n_episodes, &err));
}

void step_close(struct step *s)
{
    group_free(&s->group);
    supervision_free(&s->supervision);
    source_free(&s->source);
    model_free(&s->model);
    model_free(&s->anchor);
}

double step_run(void *step)
{
    struct step *s = step;
    group_clear(&s->group);
    group_add(&s->group, &s->episode, 1, 1);
    group_run(&s->group);
    return group_loss(&s->group, &err);
}

static void compare_buffer(const struct params *params, const char *family, const char *group,
                           const float *buffer)
{
    const struct device *dev = params->memory.dev;
    float *host = zeros(params->size, sizeof *host);
    assert_ok(device_download(dev, host, buffer, params->size * sizeof *host, &err));
    assert_true(params->count >= 3);
    for (const struct param *p = params->items; p < params->items + params->count; p++) {
        const float *expected = expected_tensor(family, group, p->name, p->rows, p->cols);
        const float *actual = host + p->offset;
        /* Some gradients are only rounding, such as that of the keys' bias, which a softmax
         * ignores. */
        double largest = 0;
        for (size_t i = 0; i < param_size(p); i++)
            largest = fmax(largest, fabsf(expected[i]));
        for (size_t i = 0; i < param_size(p); i++)
            CHECK(fabsf(actual[i] - expected[i]) <= 1e-4 * largest + 1e-6,
                  "%s %s/%s[%zu] is %g, not %g", family ? family : "bert", group, p->name, i,
                  actual[i], expected[i]);
    }
}

void assert_step_matches_pytorch(const struct device *dev, const struct objective_case *c)
{
    struct step *s = step_open(dev, c, 0, 1);
    const float loss = (float)step_run(s);
    assert_arrays_near(&loss, expected_tensor(c->family, c->name, "loss", 0, 1), 1, 1e-5);
    const struct family *family = s->model.config.family;
    assert_int_equal(s->params[0]->count, 4 + family->has_types + family->relative_bias + 2 * 16);
    for (size_t i = 0; i < s->n_params; i++)
        compare_buffer(s->params[i], c->family, c->name, s->params[i]->grads);
    step_close(s);
}

void assert_adamw_matches_pytorch(const struct device *dev, const char *family)
{
    struct objective_case c = objective_cases[0];
    c.family = family;
    struct step *s = step_open(dev, &c, 0, 1);
    float losses[10];
    for (size_t i = 0; i < COUNT(losses); i++) {
        losses[i] = (float)step_run(s);
        params_step(s->params[0], (struct adamw){ 0.01f, 0.9f, 0.999f, 1e-4f, 0.1f, 1, i + 1 });
    }
    assert_arrays_near(losses, expected_tensor(family, "adamw", "losses", 0, 10), 10, 1e-5);
    compare_buffer(s->params[0], family, "adamw", s->params[0]->values);
    step_close(s);
}

void assert_families_match_pytorch(const struct device *dev)
{
    FOR_FAMILIES (family) {
        struct objective_case span = objective_cases[0], neighbor = objective_cases[2];
        span.family = neighbor.family = *family;
        assert_step_matches_pytorch(dev, &span);
        assert_step_matches_pytorch(dev, &neighbor);
        assert_adamw_matches_pytorch(dev, *family);
    }
}

struct train_settings tiny_run_settings(const char *out, enum objective_kind objective)
{
    struct train_settings settings = { .out = temporary(out),
                                       .train = { { "examples/news.txt" }, 1 } };
    options_add(&(struct options){ 0 }, recipe_options, &settings);
    settings.model = TINY;
    settings.objective = objective;
    settings.steps = 20;
    settings.lr = 3e-3;
    settings.ways = settings.supports = 2;
    settings.queries = settings.batch = 4;
    settings.gazetteers = (struct option_files){ { "tests/fixtures/gazetteer.tsv" }, 1 };
    settings.dropout = settings.attention_dropout = 0.1;
    return settings;
}

const char *train_for_names(size_t steps)
{
    struct train_settings settings = tiny_run_settings("names", OBJECTIVE_NAMES);
    settings.steps = steps;
    settings.layer = 2;
    settings.lr = settings.head_lr = 1e-2;
    settings.ways = 7;
    settings.queries = 12;
    settings.dropout = settings.attention_dropout = 0;
    assert_ok(trains(&settings));
    return temporary("names/last.h5");
}

bool trains(struct train_settings *settings)
{
    size_t step;
    return train(&step, settings, cpu_device(), &ONE_RANK, &(struct train_hooks){ 0 }, &err);
}
