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
    assert_ok(fewshot_init(&w->fewshot, &w->model, (struct taps){ { 2 }, 1 }, &w->pool,
                           w->test.items, w->test.count, (struct progress){ 0 }, &err));
    w->settings = scorer_defaults();
    w->settings.layer = 2;
    return w;
}

struct examples workbench_draw(struct workbench *w, size_t shots, enum labels labels, size_t number)
{
    struct examples examples;
    assert_ok(fewshot_draw(&examples, &w->pool, &w->types,
                           (struct draw){ shots, labels, 1, number }, &scratch, &err));
    return examples;
}

void workbench_tag(struct workbench *w, enum scorer_kind kind, const struct examples *examples)
{
    struct tally *tallies = zeros(w->types.count, sizeof *tallies);
    assert_ok(fewshot_score(&w->fewshot, tallies, kind, &w->settings, examples, &err));
}

void workbench_close(struct workbench *w)
{
    fewshot_free(&w->fewshot);
    corpus_free(&w->pool);
    corpus_free(&w->test);
    names_free(&w->types);
    model_free(&w->model);
}
