/* Whole training steps of a tiny model, against PyTorch (scripts/make_fixtures.py) and against
 * finite differences. */
#include "episode_step.h"
#include "gradient.h"
#include "nn/cpu/cpu.h"
#include "train/episode_words.h"
#include "workbench.h"

static const struct device *dev;

static void loss_and_every_gradient_match_pytorch(void **state)
{
    (void)state;
    for (size_t i = 0; i < N_PYTORCH_CASES; i++)
        assert_step_matches_pytorch(dev, &objective_cases[i]);
}

static void ten_adamw_steps_match_pytorch(void **state)
{
    (void)state;
    assert_adamw_matches_pytorch(dev, NULL);
}

static void the_other_families_match_pytorch(void **state)
{
    (void)state;
    assert_families_match_pytorch(dev);
}

static void assert_finite_differences(struct objective_case c, const char *family)
{
    c.family = family;
    struct step *s = step_open(dev, &c, 0.2, 0.3);
    step_run(s);
    const float *gradients[COUNT(s->params)] = { 0 };
    for (size_t i = 0; i < s->n_params; i++)
        gradients[i] =
            arena_copy(&scratch, s->params[i]->grads, s->params[i]->size, sizeof(float), &err);
    for (size_t i = 0; i < s->n_params; i++) {
        const struct params *params = s->params[i];
        const double error =
            gradient_error(step_run, s, params->values, gradients[i], params->size, 2e-3);
        CHECK(error <= 2e-3, "%s, %s: error %g", c.name, s->model.name, error);
    }
    step_close(s);
}

static void gradients_with_dropout_match_finite_differences(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(objective_cases); i++) {
        assert_finite_differences(objective_cases[i], NULL);
        FOR_FAMILIES (family)
            assert_finite_differences(objective_cases[i], *family);
    }
}

/* With equal scores, a word's loss is the log of the number of its choices. The episode's two ways
 * are always offered, beside no entity, and its third type may be. */
static void the_loss_of_names_is_two_cross_entropies(void **state)
{
    (void)state;
    struct step *s = step_open(dev, &objective_cases[N_PYTORCH_CASES], 0, 1);
    dev->zero(dev, s->params[1]->values, s->params[1]->size * sizeof(float));
    const double of_types = step_run(s) - 0.5 * log(4);
    CHECK(fabs(of_types - log(3)) < 1e-5 || fabs(of_types - log(4)) < 1e-5, "it is %g", of_types);
    step_close(s);
}

/* The fixture has three types, so seven tags. A CRF would forbid some paths, and so lose less. */
static void with_no_crf_each_word_has_all_its_choices(void **state)
{
    (void)state;
    struct step *s = step_open(dev, &objective_cases[COUNT(objective_cases) - 1], 0, 1);
    const struct linear *output = &s->supervision.head.output;
    dev->zero(dev, output->weight.value, output->in * output->out * sizeof(float));
    dev->zero(dev, output->bias.value, output->out * sizeof(float));
    assert_near(step_run(s), log(7), 1e-5);
    step_close(s);
}

/* Under IO tags no word is a B, so a bias towards those costs every word the same. */
static void io_tags_have_no_beginnings(void **state)
{
    (void)state;
    struct step *s = step_open(dev, &objective_cases[COUNT(objective_cases) - 2], 0, 1);
    const struct linear *output = &s->supervision.head.output;
    dev->zero(dev, output->weight.value, output->in * output->out * sizeof(float));
    for (size_t tag = 0; tag < output->out; tag++)
        output->bias.value[tag] = tag % 2 ? logf(2) : 0;
    assert_near(step_run(s), log(4 + 3 * 2), 1e-5);
    step_close(s);
}

static double distance_to_mean(const struct episode_words *words, const float *hidden, size_t query,
                               size_t wanted)
{
    double squares = 0;
    for (size_t j = 0; j < TINY_DIM; j++) {
        double sum = 0, count = 0;
        for (size_t w = words->n_queries; w < words->n_queries + words->n_supports; w++)
            if ((words->host_tags[w] + 1) / 2 == wanted) {
                sum += hidden[words->host_pieces[w].first * (size_t)TINY_DIM + j];
                count++;
            }
        squares +=
            pow(hidden[words->host_pieces[query].first * (size_t)TINY_DIM + j] - sum / count, 2);
    }
    return squares;
}

static void the_loss_of_proto_matches_brute_force(void **state)
{
    (void)state;
    struct step *s = step_open(dev, &objective_cases[COUNT(objective_cases) - 3], 0, 1);
    const double loss = step_run(s);
    const struct episode_words *words = s->group.objectives->words;
    const float *hidden = bert_forward(&s->group.pass);
    double expected = 0;
    for (size_t query = 0; query < words->n_queries; query++) {
        double sum = 0;
        for (size_t c = 0; c <= s->episode.n_ways; c++)
            sum += exp(-distance_to_mean(words, hidden, query, c));
        expected +=
            log(sum) + distance_to_mean(words, hidden, query, (words->host_tags[query] + 1) / 2);
    }
    assert_true(loss > 0.1);
    assert_near(loss, expected / (double)words->n_queries, 1e-4);
    step_close(s);
}

/* Of the six pairs, query 0 has both ways, query 1 neither, and query 2 the second. */
static void negative_share_reweights_the_pairs(void **state)
{
    (void)state;
    struct step *even = step_open(dev, &objective_cases[0], 0, 1),
                *capped = step_open(dev, &objective_cases[0], 0, 0.2);
    step_run(even);
    step_run(capped);
    const double factors[] = { 1.6, 1.6, 0.4, 0.4, 0.4, 1.6 };
    for (size_t i = 0; i < COUNT(factors); i++)
        assert_near(capped->group.host_losses[i] / even->group.host_losses[i], factors[i], 1e-5);
    step_close(even);
    step_close(capped);
}

static void *refuse_alloc(const struct device *device, size_t bytes, struct error *error)
{
    (void)error;
    CHECK(false, "%s: a step allocated %zu bytes", device->name, bytes);
}

static bool refuse_wait(const struct device *device, uint64_t fetch, struct error *error)
{
    (void)fetch, (void)error;
    CHECK(false, "%s: a step waited", device->name);
}

static void a_step_neither_allocates_nor_waits(void **state)
{
    (void)state;
    const struct device *real = dev;
    for (const struct objective_case *c = objective_cases;
         c < objective_cases + COUNT(objective_cases); c++) {
        struct device watched = *real;
        dev = &watched;
        struct step *s = step_open(dev, c, 0.1, 1);
        dev = real;
        watched.alloc = refuse_alloc;
        watched.wait = refuse_wait;
        group_add(&s->group, &s->episode, 1, 1);
        group_run(&s->group);
        params_step(&s->model.bert.params, (struct adamw){ 0.01f, 0.9f, 0.999f, 1e-8f, 0, 1, 1 });
        watched = *real;
        assert_true(params_grad_norm(&s->model.bert.params, &err) > 0);
        step_close(s);
    }
}

/* Three episodes of unlike sizes, with dropout. Returns the sum of their losses. */
static double run_three(struct step *s, size_t in_a_pass)
{
    step_widen(s, 3);
    assert_int_equal(s->group.capacity, in_a_pass);
    for (size_t number = 1; number <= 3; number++) {
        struct episode episode = s->episode;
        episode.queries += number == 2;
        episode.n_queries -= number > 1;
        episode.n_ways -= number == 3 && episode.n_ways > 1;
        group_add(&s->group, &episode, number, 0.1 * (double)number);
        if (s->group.count == in_a_pass) {
            group_run(&s->group);
            group_clear(&s->group);
        }
    }
    return group_loss(&s->group, &err);
}

static void episodes_in_one_pass_are_as_they_are_alone(void **state)
{
    (void)state;
    struct device roomy = *dev;
    roomy.training_bytes = SIZE_MAX;
    for (const struct objective_case *c = objective_cases;
         c < objective_cases + COUNT(objective_cases); c++) {
        struct step *alone = step_open(dev, c, 0.2, 1), *together = step_open(&roomy, c, 0.2, 1);
        const double loss = run_three(alone, 1);
        assert_near(run_three(together, 3), loss, 1e-5 * loss);
        for (size_t i = 0; i < alone->n_params; i++)
            assert_arrays_near(together->params[i]->grads, alone->params[i]->grads,
                               alone->params[i]->size, 2e-5);
        step_close(alone);
        step_close(together);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(loss_and_every_gradient_match_pytorch),
        TEST(ten_adamw_steps_match_pytorch),
        TEST(the_other_families_match_pytorch),
        TEST(gradients_with_dropout_match_finite_differences),
        TEST(the_loss_of_names_is_two_cross_entropies),
        TEST(with_no_crf_each_word_has_all_its_choices),
        TEST(io_tags_have_no_beginnings),
        TEST(the_loss_of_proto_matches_brute_force),
        TEST(negative_share_reweights_the_pairs),
        TEST(a_step_neither_allocates_nor_waits),
        TEST(episodes_in_one_pass_are_as_they_are_alone),
    };
    dev = &cpu_levels[0].fp32;
    const int failures = cmocka_run_group_tests_name("portable", tests, NULL, NULL);
    dev = cpu_device();
    return failures + cmocka_run_group_tests_name("fastest", tests, NULL, NULL);
}
