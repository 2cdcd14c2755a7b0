/* Low-rank adapters: training one, cutting one, and merging it. */
#include "bert/adapter.h"
#include "episode_step.h"
#include "gradient.h"
#include "tagging.h"

#define EXAMPLES " --examples tests/fixtures/episode.txt --threshold 0.01 examples/news.txt"

struct adapted_step {
    struct step *step;
    struct adapter adapter;
};

static double run_adapted(void *context)
{
    struct adapted_step *s = context;
    adapter_apply(&s->adapter);
    const double loss = step_run(s->step);
    adapter_backward(&s->adapter);
    return loss;
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    struct adapted_step s = { step_open(cpu_device(), &objective_cases[0], 0.1, 1) };
    struct params *params = &s.adapter.params;
    params_freeze_first(&s.step->model.bert.params);
    assert_ok(adapter_init(&s.adapter, &s.step->model.bert, 2, 3, cpu_device(), &err) &&
              adapter_start_training(&s.adapter, &err));
    cpu_device()->scale(cpu_device(), params->values, random_floats(params->size), 0.1f,
                        params->size);
    run_adapted(&s);
    const float *gradient = arena_copy(&scratch, params->grads, params->size, sizeof(float), &err);
    const double error =
        gradient_error(run_adapted, &s, params->values, gradient, params->size, 2e-3);
    CHECK(error <= 2e-3, "error %g", error);
    adapter_free(&s.adapter);
    step_close(s.step);
}

/* A model's weights less the tiny model's, the word embeddings aside. */
static float *change_of(const char *name, size_t *size)
{
    struct model model, base;
    load_model(&model, temporary(name));
    load_model(&base, TINY);
    const size_t first = base.bert.params.items[1].offset;
    float *change = zeros(*size = base.bert.params.size - first, sizeof *change);
    for (size_t i = 0; i < *size; i++)
        change[i] = model.bert.params.values[first + i] - base.bert.params.values[first + i];
    model_free(&model);
    model_free(&base);
    return change;
}

static void every_objective_trains_one_and_resumes_to_the_same_bits(void **state)
{
    (void)state;
    for (size_t objective = 0; objective_names[objective]; objective++) {
        const char *a = format("whole%zu", objective), *b = format("parts%zu", objective);
        struct train_settings whole = tiny_run_settings(a, objective),
                              parts = tiny_run_settings(b, objective);
        whole.rank = parts.rank = whole.layer = parts.layer = 2;
        assert_ok(trains(&whole));
        parts.resume = true;
        parts.stop_after = 7;
        assert_ok(trains(&parts));
        parts.stop_after = 0;
        assert_ok(trains(&parts));
        assert_true(same_files(format("%s/last.h5", a), format("%s/last.h5", b)));
        size_t size;
        const float *change = change_of(format("%s/last.h5", a), &size);
        assert_true(project(change, change, size) > 1e-3);
        const bool has_head = objectives[objective].scorer == SCORER_HEAD;
        assert_runs(format("$EXNER tag --model $T/%s/last.h5 %s", a,
                           has_head ? "examples/news.txt" : EXAMPLES),
                    "");
    }
}

static void train_tiny(const char *out, size_t rank, const char *model)
{
    struct train_settings settings = tiny_run_settings(out, OBJECTIVE_FIT);
    settings.rank = rank;
    settings.layer = 2;
    settings.model = model;
    settings.freeze_words = true;
    assert_ok(trains(&settings));
}

static void a_cut_keeps_what_its_rank_can_hold(void **state)
{
    (void)state;
    train_tiny("whole", 0, TINY);
    size_t size;
    float *whole = change_of("whole/last.h5", &size);
    assert_runs("$EXNER adapter $T/whole/last.h5 $T/full.h5 --rank 64", "");
    assert_arrays_near(change_of("full.h5", &size), whole, size, 1e-2); /* it is kept in bf16 */

    /* A projection: what it keeps is square to what it leaves. */
    assert_runs("$EXNER adapter $T/whole/last.h5 $T/two.h5 --rank 2 --json", "");
    const float *two = change_of("two.h5", &size);
    const double kept = project(two, two, size) / project(whole, whole, size);
    assert_near(project(two, whole, size) / project(whole, whole, size), kept, 5e-3);
    assert_true(kept > 0.3 && kept < 0.95);

    assert_runs("$EXNER adapter $T/full.h5 $T/half.h5 --scale 0.5", "");
    cpu_device()->scale(cpu_device(), whole, whole, 0.5f, size);
    assert_arrays_near(change_of("half.h5", &size), whole, size, 2e-2);

    train_tiny("low", 2, temporary("two.h5")); /* it goes on learning, and keeps its rank */
    assert_runs("$EXNER adapter $T/low/last.h5 $T/again.h5", "");
    assert_contains(messages, "has rank 2, and holds 100%");
    assert_true(relative_error(change_of("again.h5", &size), two, size) > 0.1);
}

static void export_merges_it(void **state)
{
    (void)state;
    train_tiny("run", 2, TINY);
    assert_runs("$EXNER export $T/run/last.h5 $T/folder", "");
    size_t size;
    const float *change = change_of("run/last.h5", &size);
    assert_arrays_near(change_of("folder", &size), change, size, 0);
    assert_runs("$EXNER tag --model $T/run/last.h5" EXAMPLES, "");
    const char *adapted = out;
    assert_runs("$EXNER tag --model $T/folder" EXAMPLES, "");
    assert_string_equal(out, adapted);
    assert_runs(TAG_TINY "--layer 2" EXAMPLES, "");
    assert_string_not_equal(out, adapted);
}

static void it_goes_only_over_its_base(void **state)
{
    (void)state;
    train_tiny("run", 2, copy_tiny("base"));
    train_tiny("other", 0, TINY);
    assert_runs("mv $T/base $T/moved", "");
    assert_stops(1, "$EXNER tag --model $T/run/last.h5" EXAMPLES, "", "an adapter, needs its base");
    assert_runs("$EXNER export $T/other/last.h5 $T/base", "");
    assert_stops(1, "$EXNER tag --model $T/run/last.h5" EXAMPLES, "",
                 "is not the model that this adapter was made for");
    assert_runs("$EXNER adapter $T/run/last.h5 $T/new.h5 --base $T/moved", "");
    assert_runs("$EXNER tag --model $T/new.h5" EXAMPLES, "");
    assert_stops(1, "$EXNER adapter $T/run/last.h5 $T/new.h5", "", "it exists already");
    assert_stops(1, "$EXNER adapter " TINY " $T/none.h5", "", "this is no checkpoint or adapter");
    assert_stops(
        1,
        "$EXNER train --quiet --model $T/new.h5 --rank 3 --train examples/news.txt --out $T/wider",
        "", "give --rank 2");
}

static void the_compiled_adapters_are_small_and_know_names(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { GENERAL_MODEL, STOCK_MODEL },
        { MULTILINGUAL_MODEL, "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const struct built_in *own = built_in_find(cases[i][0]);
        struct model model = { 0 };
        const size_t size = (size_t)(own->file_end - own->file);
        assert_in_range(size, 1, 4000000);
        assert_ok(checkpoint_open_bytes(&model.checkpoint, own->name, own->file, size, &err));
        assert_string_equal(model.checkpoint.header.base, cases[i][1]);
        assert_true(model_knows_names(&model));
        model_free(&model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(gradients_match_finite_differences),
        TEST(every_objective_trains_one_and_resumes_to_the_same_bits),
        TEST(a_cut_keeps_what_its_rank_can_hold),
        TEST(export_merges_it),
        TEST(it_goes_only_over_its_base),
        TEST(the_compiled_adapters_are_small_and_know_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
