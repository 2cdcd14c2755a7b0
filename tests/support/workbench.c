#include "workbench.h"

#include "data/read.h"
#include "nn/cpu/cpu.h"

struct workbench *workbench_open(const char *pool, const char *test)
{
    return workbench_open_on(cpu_device(), pool, test);
}

struct workbench *workbench_open_on(const struct device *dev, const char *pool, const char *test)
{
    struct workbench *w = zeros(1, sizeof *w);
    assert_ok(model_open(&w->model, TINY, (struct progress){ 0 }, &err));
    assert_ok(model_load(&w->model, dev, 2, WEIGHTS_PACKED, &err));
    assert_ok(corpus_read(&w->pool, &w->types, pool, AS_FOUND, READ_PLAIN_TOO, &err));
    assert_ok(corpus_read(&w->test, &w->types, test, AS_FOUND, READ_PLAIN_TOO, &err));
    assert_ok(examples_add(&w->examples, &w->pool, &w->types, &err));
    assert_ok(encoder_init(&w->encoder, &w->model.bert, (struct taps){ { 2 }, 1 }, &err));
    struct texts texts = { w->test.items, w->test.count };
    assert_ok(texts_encode(&texts, &(struct finder_plan){ &w->model, .gazetteer = &w->no_names },
                           &w->encoder, &scratch, &err));
    w->queries = texts.encodings;
    w->settings = scorer_defaults();
    return w;
}

static struct finder *new_finder(struct workbench *w)
{
    assert_true(w->n_finders < COUNT(w->finders));
    return &w->finders[w->n_finders++];
}

struct finder *workbench_draw(struct workbench *w, size_t shots, enum labels labels, size_t number)
{
    struct finder *finder = new_finder(w);
    assert_ok(select_draw(&finder->examples, &w->examples,
                          (struct draw){ shots, labels, 1, number }, &err));
    return finder;
}

struct finder *workbench_all(struct workbench *w)
{
    struct finder *finder = new_finder(w);
    assert_ok(select_all(&finder->examples, &w->examples, LABELS_SENTENCE, &err));
    return finder;
}

void workbench_tag(struct workbench *w, enum scorer_kind kind, struct finder *finder)
{
    scorer_free(&finder->scorer);
    finder->plan = (struct finder_plan){ &w->model, NULL, &w->no_names, { kind, 2 }, w->settings };
    taggings_free(w->taggings, w->test.count);
    w->taggings = zeros(w->test.count, sizeof *w->taggings);
    assert_ok(finder_build(finder, &w->encoder, NULL, &err));
    assert_ok(finder_tag(finder, &w->encoder, w->taggings,
                         (struct texts){ w->test.items, w->test.count, w->queries },
                         (struct progress){ 0 }, &err));
}

struct tally *workbench_tally(const struct workbench *w)
{
    struct tally *tallies = zeros(w->types.count, sizeof *tallies);
    for (size_t i = 0; i < w->test.count; i++)
        tally_sentence(tallies, w->test.items[i].spans, w->test.items[i].n_spans,
                       w->taggings[i].found.items, w->taggings[i].found.count);
    return tallies;
}

void workbench_close(struct workbench *w)
{
    for (size_t i = 0; i < w->n_finders; i++)
        finder_free(&w->finders[i]);
    taggings_free(w->taggings, w->test.count);
    examples_free(&w->examples);
    encoder_free(&w->encoder);
    corpus_free(&w->pool);
    corpus_free(&w->test);
    names_free(&w->types);
    model_free(&w->model);
}
