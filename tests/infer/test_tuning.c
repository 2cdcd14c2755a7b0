/* What scorer `fit` takes from its examples: the rules of its chain, and the tags that they lack.
 */
#include "base/random.h"
#include "infer/fit/fit.h"
#include "workbench.h"

#include <math.h>

#define TYPES ((size_t)2)

static struct chain_rules rules_for(double surprise, size_t n_marks)
{
    uint32_t *columns = zeros(2 * n_marks, sizeof *columns);
    for (size_t i = 0; i < n_marks; i++)
        columns[2 * i] = (uint32_t)chain_column(i % TYPES, PLACE_ALONE);
    return tuned_rules((struct tuning){ columns, 2 * n_marks, TYPES, surprise * (double)n_marks });
}

static void surprising_or_few_examples_soften_the_chain_and_cheapen_entities(void **state)
{
    (void)state;
    assert_true(rules_for(3.5, 20).sharpness < 0.7 * rules_for(1.5, 20).sharpness);
    assert_true(rules_for(3.5, 20).outside_cost > rules_for(1.5, 20).outside_cost);
    assert_true(rules_for(2, 2).outside_cost > rules_for(2, 200).outside_cost + 0.1);
    assert_near(rules_for(NAN, 20).sharpness, rules_for(0, 20).sharpness, 0);

    const uint32_t rare = (uint32_t)chain_column(1, PLACE_ALONE),
                   columns[] = { 1, 2, 2, 3, 0, rare };
    float gains[3];
    tuned_gains(gains, (struct tuning){ columns, COUNT(columns), COUNT(gains) });
    assert_arrays_near(gains, ((float[]){ powf(0.5f, 0.1f), powf(2, 0.1f), 1 }), 3, 1e-6);
}

/* An audit solves in another way, and centres measure their surprise apart. */
static void every_solve_measures_the_same_surprise(void **state)
{
    (void)state;
    struct workbench *w = workbench_open("examples/news.txt", "tests/fixtures/episode.txt");
    struct finder *finder = workbench_all(w);
    workbench_tag(w, SCORER_FIT, finder);
    const double grown = ((const struct fit *)finder->scorer.state)->squares;
    assert_true(grown > 100);
    for (int on_centres = 0; on_centres < 2; on_centres++) {
        w->settings.leave_out = !on_centres;
        w->settings.exact_limit = w->settings.centres = on_centres ? 100 : 8192;
        workbench_tag(w, SCORER_FIT, finder);
        assert_near(((const struct fit *)finder->scorer.state)->squares, grown, 1e-3 * grown);
    }
    workbench_close(w);
}

static double f1_of(struct workbench *w, struct finder *finder)
{
    workbench_tag(w, SCORER_FIT, finder);
    return tally_scores(tally_sum(workbench_tally(w), TYPES)).f1;
}

/* Every sentence has both types, so most entities of the paper's protocol are unmarked. */
static void mention_labels_recover_unmarked_entities(void **state)
{
    (void)state;
    const char *text = "";
    for (int i = 0; i < 200; i++)
        text = format("%s%s[%s](who) flew to [%s](where)%s\n", text, i % 3 ? "" : "hi ",
                      i % 5 < 2 ? "Ana" : "Bo", i % 7 < 3 ? "Oslo" : "Rome",
                      i % 2 ? "" : " last June");
    const char *path = write_text("pool", text);
    struct workbench *w = workbench_open(path, path);
    struct finder *finder = workbench_draw(w, 60, LABELS_MENTION, 0);
    struct support_set *supports = &finder->examples.supports;
    for (size_t i = 0; i < supports->count; i++) /* and a third of the sentences lose their marks */
        supports->sentences[i].n_spans *= i % 3 > 0;
    assert_true(f1_of(w, finder) > 99);
    w->settings.exact_limit = 0;
    w->settings.centres = 150;
    assert_true(f1_of(w, finder) > 99);
    supports->labels = LABELS_SENTENCE;
    assert_true(f1_of(w, finder) < 80);
    workbench_close(w);
}

static void two_examples_are_too_few_to_relabel(void **state)
{
    (void)state;
    const char *path = write_text(
        "pool", "we flew to [New Rome](where) last night\n[Ana](who) met us at the inn\n");
    struct workbench *w = workbench_open(path, path);
    assert_near(f1_of(w, workbench_draw(w, 1, LABELS_MENTION, 0)), 100, 0);
    workbench_close(w);
}

static const char *filler(struct rng *rng, size_t least, size_t most)
{
    const char *words[] = { "it", "rained", "visited", "fly", "arrived", "wins", "at",  "the",
                            "on", "my",     "and",     "we",  "last",    "hi",   "met", "in" };
    const char *text = words[rng_below(rng, COUNT(words))];
    for (size_t left = least + rng_below(rng, most - least + 1); left > 1; left--)
        text = format("%s %s", text, words[rng_below(rng, COUNT(words))]);
    return text;
}

static const char *write_plots(const char *name, size_t count, struct rng *rng)
{
    const char *text = "";
    for (size_t i = 0; i < count; i++) {
        const char *before = filler(rng, 2, 5), *between = filler(rng, 1, 3);
        text = format("%s%s [%s](who) %s to [%s](plot)\n", text, before, i % 2 ? "Ana" : "Bo",
                      between, filler(rng, 2, 5));
    }
    return write_text(name, text);
}

/* A plot is made of the same words as plain text, so marks that outweigh it can take it over. */
static void mention_labels_gain_from_more_marks(void **state)
{
    (void)state;
    struct rng rng = rng_stream(1, RNG_CENTRES, 0);
    const char *pool = write_plots("pool", 400, &rng);
    struct workbench *w = workbench_open(pool, write_plots("test", 150, &rng));
    const double few = f1_of(w, workbench_draw(w, 20, LABELS_MENTION, 0));
    struct finder *finder = workbench_draw(w, 100, LABELS_MENTION, 0);
    const double many = f1_of(w, finder);
    w->settings.no_tuning = true;
    const double untuned = f1_of(w, finder);
    CHECK(many > 97 && many > few && many > untuned + 1, "%g %g %g", few, many, untuned);
    workbench_close(w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(surprising_or_few_examples_soften_the_chain_and_cheapen_entities),
        TEST(every_solve_measures_the_same_surprise),
        TEST(mention_labels_recover_unmarked_entities),
        TEST(two_examples_are_too_few_to_relabel),
        TEST(mention_labels_gain_from_more_marks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
