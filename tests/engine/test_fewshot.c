/* The few-shot protocol. */
#include "workbench.h"

#define NEWS "examples/news.txt"

static size_t count_marks(const struct finder *finder, size_t type)
{
    const struct support_set *supports = &finder->examples.supports;
    const struct mention *marks = supports_list_marks(supports, &scratch, &err);
    size_t count = 0;
    for (size_t i = 0; i < supports_count_marks(supports); i++)
        count += supports_span(supports, marks[i]).type == type;
    return count;
}

static size_t size_of(const struct finder *finder)
{
    return finder->examples.supports.count;
}

/* How many of a's sentences b has too. */
static size_t count_shared(const struct finder *a, const struct finder *b)
{
    size_t count = 0;
    for (size_t i = 0; i < size_of(a); i++)
        for (size_t j = 0; j < size_of(b); j++)
            count += a->examples.examples[i] == b->examples.examples[j];
    return count;
}

static void draws_follow_the_protocol(void **state)
{
    (void)state;
    struct workbench *w = workbench_open(NEWS, "examples/support.txt");
    struct finder *few = workbench_draw(w, 2, LABELS_MENTION, 0);
    struct finder *more = workbench_draw(w, 5, LABELS_MENTION, 0);
    struct finder *whole = workbench_draw(w, 2, LABELS_SENTENCE, 0);
    struct finder *other = workbench_draw(w, 2, LABELS_MENTION, 1);
    struct finder *all = workbench_draw(w, 1000, LABELS_MENTION, 0);
    size_t total = 0;
    for (size_t type = 0; type < w->types.count; type++) {
        assert_int_equal(count_marks(more, type),
                         type < 7 ? 5 : 0); /* three are only in the test */
        total += count_marks(all, type);
    }
    assert_int_equal(total, corpus_count_spans(&w->pool));
    assert_int_equal(count_shared(few, more), size_of(few));
    assert_true(size_of(whole) == size_of(few) && count_shared(few, whole) == size_of(few));
    assert_true(count_shared(few, other) < size_of(few));
    for (size_t i = 0; i < size_of(whole); i++)
        assert_int_equal(whole->examples.supports.sentences[i].n_spans,
                         w->pool.items[whole->examples.examples[i]->id - 1].n_spans);

    /* A type that the pool lacks is never predicted, and counts against recall. */
    for (enum scorer_kind kind = 0; kind < N_SCORERS; kind++) {
        workbench_tag(w, kind, few);
        const struct tally absent = tally_sum(workbench_tally(w) + 7, 3);
        assert_true(absent.gold == corpus_count_spans(&w->test) && absent.predicted == 0);
    }
    workbench_close(w);
}

static bool count_row(void *count, const struct score_row *row, struct error *error)
{
    (void)error;
    assert_int_equal(row->draws, 2);
    assert_true(tally_sum(row->tallies, row->types->count).gold > 0);
    ++*(size_t *)count;
    return true;
}

static void an_evaluation_encodes_each_sentence_once(void **state)
{
    (void)state;
    struct workbench *w = workbench_open(NEWS, "examples/support.txt");
    struct approach approaches[N_SCORERS];
    for (enum scorer_kind kind = 0; kind < N_SCORERS; kind++)
        approaches[kind] = (struct approach){ kind, 2 };
    size_t n_rows = 0;
    const struct evaluation evaluation = {
        { &w->model, .gazetteer = &w->no_names, .settings = w->settings },
        approaches,
        N_SCORERS,
        &w->pool,
        &w->test,
        &w->types,
        .protocol = { { { 1, 3, 1000, 2 }, 4 }, .draws = 2 },
        .hooks = { .on_row = count_row, .context = &n_rows },
    };
    w->encoder.n_encoded = 0;
    assert_ok(evaluate(&evaluation, &w->encoder, &err));
    assert_int_equal(n_rows, 4 * N_SCORERS);
    /* The test set, each example as it is, and each mention with its markers. */
    assert_int_equal(w->encoder.n_encoded,
                     w->test.count + size_of(workbench_draw(w, 1000, LABELS_SENTENCE, 0)) +
                         corpus_count_spans(&w->pool));
    workbench_close(w);
}

static void duplicates_can_be_dropped(void **state)
{
    (void)state;
    struct workbench *w = workbench_open(write_text("pool", "[a](x) b\nc\na [b](x)\nc\nd\n"), NEWS);
    assert_ok(corpus_drop_duplicates(&w->pool, &err));
    assert_int_equal(w->pool.count, 3);
    assert_true(w->pool.items[0].line == 1 && w->pool.items[1].line == 2 &&
                w->pool.items[2].line == 5);
    workbench_close(w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(draws_follow_the_protocol),
        TEST(an_evaluation_encodes_each_sentence_once),
        TEST(duplicates_can_be_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
