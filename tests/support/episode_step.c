#include "episode_step.h"

#include "nn/cpu/cpu.h"
#include "train/run.h"

const struct objective_case objective_cases[9] = {
    { "ce", OBJECTIVE_SPAN, LOSS_CE },
    { "bce", OBJECTIVE_SPAN, LOSS_BCE },
    { "neighbor", OBJECTIVE_NEIGHBOR, LOSS_CE },
    { "fit", OBJECTIVE_FIT, LOSS_CE },
    { "tagger", OBJECTIVE_TAGGER },
    { "gemnet", OBJECTIVE_GEMNET },
    { "concat", OBJECTIVE_GEMNET, .fusion = FUSION_CONCAT, .match_tags = MATCH_BIO },
    { "names", OBJECTIVE_NAMES },
    { "names+fit", OBJECTIVE_NAMES_FIT },
};

float *expected_tensor(const char *group, const char *name, size_t rows, size_t cols)
{
    float *values = zeros(max_size(rows, 1) * cols, sizeof *values);
    struct safetensors file;
    assert_ok(safetensors_open(&file, "tests/fixtures/expected.safetensors", &err));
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

/* With PyTorch's weights, and all the fixture's sentences as one batch. */
static void add_head(struct step *s, const struct objective_case *c)
{
    static size_t all[] = { 0, 1, 2, 3, 4, 5, 6 };
    s->episode = (struct episode){ &s->source, .n_queries = COUNT(all), .queries = all };
    assert_ok(supervision_load(&s->supervision, &s->source, &s->model, &s->settings, &err));
    assert_ok(supervision_start(&s->supervision, &s->model, 1, &err));
    struct params *params = s->params[s->n_params++] = &s->supervision.head.params;
    for (const struct param *p = params->items; p < params->items + params->count; p++)
        params_set(params, p,
                   expected_tensor(format("%s/start", c->name), p->name, p->rows, p->cols));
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
        .fusion = c->fusion,
        .match_tags = c->match_tags,
        .dense_size = 6,
        .drop_sentences = dropout,
        .drop_matches = dropout,
        .drop_words = dropout,
        .coverage = 1,
        .gazetteers = { { "tests/fixtures/gazetteer.tsv" }, 1 },
    };
    assert_ok(model_open(&s->model, TINY, (struct progress){ 0 }, &err));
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
    struct episode_limits limits = { 0 };
    episode_limits_include(&limits, &s->episode);
    /* An anchor that differs from the model, as after some training. */
    assert_ok(model_open(&s->anchor, TINY, (struct progress){ 0 }, &err));
    assert_ok(model_load(&s->anchor, dev, 2, WEIGHTS_PLAIN, &err));
    dev->zero(dev, s->anchor.bert.layers[1].down.weight.value, sizeof(float[20][28]));
    assert_ok(objective_init(&s->objective, &s->model, &s->anchor.bert,
                             is_supervised(&s->settings) ? &s->supervision : NULL, &s->settings,
                             limits, &err));
    return s;
}

void step_close(struct step *s)
{
    objective_free(&s->objective);
    supervision_free(&s->supervision);
    source_free(&s->source);
    model_free(&s->model);
    model_free(&s->anchor);
}

double step_run(void *step)
{
    struct step *s = step;
    objective_prepare(&s->objective, &s->episode, 1, 1);
    objective_run(&s->objective);
    return objective_loss(&s->objective, &err);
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
