/* The few-shot protocol and the example bank. */
#include "workbench.h"

#define NEWS "examples/news.txt"

static size_t count_marks(const struct examples *examples, size_t type)
{
    size_t count = 0;
    for (const struct example *e = examples->items; e < examples->items + examples->count; e++)
        for (size_t s = 0; s < e->n_spans; s++)
            count += e->spans[s].type == type;
    return count;
}

/* How many of a's sentences b has too. */
static size_t count_shared(const struct examples *a, const struct examples *b)
{
    size_t count = 0;
    for (size_t i = 0; i < a->count; i++)
        for (size_t j = 0; j < b->count; j++)
            count += a->items[i].index == b->items[j].index;
    return count;
}

static void draws_follow_the_protocol(void **state)
{
    (void)state;
    struct workbench *w = workbench_open(NEWS, "examples/support.txt");
    const struct examples few = workbench_draw(w, 2, LABELS_MENTION, 0);
    const struct examples more = workbench_draw(w, 5, LABELS_MENTION, 0);
    const struct examples whole = workbench_draw(w, 2, LABELS_SENTENCE, 0);
    const struct examples other = workbench_draw(w, 2, LABELS_MENTION, 1);
    const struct examples all = workbench_draw(w, 1000, LABELS_MENTION, 0);
    size_t total = 0;
    for (size_t type = 0; type < w->types.count; type++) {
        assert_int_equal(count_marks(&more, type),
                         type < 7 ? 5 : 0); /* three are only in the test */
        total += count_marks(&all, type);
    }
    assert_int_equal(total, corpus_count_spans(&w->pool));
    assert_int_equal(count_shared(&few, &more), few.count);
    assert_true(whole.count == few.count && count_shared(&few, &whole) == few.count);
    assert_true(count_shared(&few, &other) < few.count);
    for (size_t i = 0; i < whole.count; i++)
        assert_int_equal(whole.items[i].n_spans, w->pool.items[whole.items[i].index].n_spans);

    /* A type that the pool lacks is never predicted, and counts against recall. */
    for (enum scorer_kind kind = 0; kind < N_SCORERS; kind++) {
        struct tally tallies[10] = { 0 };
        assert_ok(fewshot_score(&w->fewshot, tallies, kind, &w->settings, &few, &err));
        const struct tally absent = tally_sum(tallies + 7, 3);
        assert_true(absent.gold == corpus_count_spans(&w->test) && absent.predicted == 0);
    }
    workbench_close(w);
}

static void each_sentence_is_encoded_once(void **state)
{
    (void)state;
    struct workbench *w = workbench_open(NEWS, "examples/support.txt");
    const size_t shots[] = { 1, 3, 1000, 2 };
    for (size_t i = 0; i < COUNT(shots); i++)
        for (enum scorer_kind kind = 0; kind < N_SCORERS; kind++) {
            const struct examples examples = workbench_draw(w, shots[i], LABELS_SENTENCE, i);
            workbench_tag(w, kind, &examples);
        }
    /* The test set, each example as it is, and each mention with its markers. */
    assert_int_equal(w->fewshot.encoder.n_encoded,
                     w->test.count + workbench_draw(w, 1000, LABELS_SENTENCE, 0).count +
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
        TEST(each_sentence_is_encoded_once),
        TEST(duplicates_can_be_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
