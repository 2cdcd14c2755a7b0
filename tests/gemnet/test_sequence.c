/* The BiLSTM, the gate and the CRF on their own: gradients against finite differences, and the CRF
 * against a walk through every path. test_objectives.c compares them with PyTorch. */
#include "data/tags.h"
#include "gemnet/bilstm.h"
#include "gemnet/crf.h"
#include "gradient.h"
#include "nn/cpu/cpu.h"

/* Three sentences, not in order of length. */
enum { WORDS = 10, IN = 3, SIZE = 4, DIM = N_DIRECTIONS * SIZE, TAGS = 5, WIDTH = TAGS + 1 };
static const struct range sentences[] = { { 0, 3 }, { 3, 4 }, { 4, WORDS } };

static struct tensor tensor(size_t n)
{
    return (struct tensor){ random_floats(n), zeros(n, sizeof(float)) };
}

struct lstm_trial {
    struct bilstm_pass pass;
    float *x, *y, *dy;
};

static double lstm_value(void *context)
{
    struct lstm_trial *t = context;
    bilstm_forward(&t->pass, t->y, t->x);
    return project(t->y, t->dy, WORDS * DIM);
}

static void bilstm_matches_finite_differences(void **state)
{
    (void)state;
    struct bilstm weights = { .size = SIZE };
    for (size_t way = 0; way < N_DIRECTIONS; way++) {
        weights.input[way] =
            (struct linear){ tensor(4 * SIZE * IN), tensor(4 * SIZE), IN, 4 * SIZE };
        weights.recurrent[way] = tensor(4 * SIZE * SIZE);
    }
    struct device_arena memory = { cpu_device() };
    struct lstm_trial t = { .x = random_floats(WORDS * IN),
                            .y = random_floats(WORDS * DIM),
                            .dy = random_floats(WORDS * DIM) };
    float *dx = random_floats(WORDS * IN);
    assert_ok(bilstm_pass_init(&t.pass, &weights, WORDS + 3, true, &scratch, &memory, &err));
    bilstm_prepare(&t.pass, sentences, COUNT(sentences));
    lstm_value(&t);
    const float *together = arena_copy(&scratch, t.y, WORDS * DIM, sizeof *t.y, &err);
    bilstm_backward(&t.pass, dx, t.dy);
    assert_gradient(lstm_value, &t, t.x, dx, WORDS * IN);
    for (size_t way = 0; way < N_DIRECTIONS; way++) {
        const struct tensor weight = weights.input[way].weight, bias = weights.input[way].bias;
        const struct tensor recurrent = weights.recurrent[way];
        assert_gradient(lstm_value, &t, weight.value, weight.grad, 4 * SIZE * IN);
        assert_gradient(lstm_value, &t, bias.value, bias.grad, 4 * SIZE);
        assert_gradient(lstm_value, &t, recurrent.value, recurrent.grad, 4 * SIZE * SIZE);
    }

    bilstm_prepare(&t.pass, sentences, 1); /* no state crosses from one sentence to another */
    bilstm_forward(&t.pass, t.y, t.x);
    assert_arrays_near(t.y, together, sentences[0].end * DIM, 1e-6);
    device_arena_free(&memory);
}

struct gate_trial {
    float *logits, *both, *dy, y[WORDS * DIM], w[WORDS * DIM];
};

static double gate_value(void *context)
{
    struct gate_trial *t = context;
    memcpy(t->w, t->logits, sizeof t->w);
    cpu_device()->gate_forward(cpu_device(), t->y, t->w, t->both, WORDS, DIM);
    return project(t->y, t->dy, WORDS * DIM);
}

static void gate_matches_finite_differences(void **state)
{
    (void)state;
    struct gate_trial t = { random_floats(WORDS * DIM), random_floats(2 * WORDS * DIM),
                            random_floats(WORDS * DIM) };
    float d_both[2 * WORDS * DIM], d_logits[WORDS * DIM];
    gate_value(&t);
    memcpy(d_logits, t.w, sizeof d_logits);
    cpu_device()->gate_backward(cpu_device(), d_both, d_logits, t.dy, t.both, WORDS, DIM);
    assert_gradient(gate_value, &t, t.both, d_both, 2 * WORDS * DIM);
    assert_gradient(gate_value, &t, t.logits, d_logits, WORDS * DIM);
}

struct crf_trial {
    float *scores, *moves;
    float losses[COUNT(sentences)], d_scores[WORDS * TAGS], d_moves[WIDTH * WIDTH];
};

static const uint32_t right_tags[WORDS] = { 1, 2, 0, 3, 0, 3, 4, 4, 1, 1 };

static double crf_value(void *context)
{
    struct crf_trial *t = context;
    float moves[WIDTH * WIDTH], forward[WORDS * TAGS], arrival[WORDS * TAGS];
    crf_forbid(memcpy(moves, t->moves, sizeof moves), TAGS);
    memcpy(t->d_scores, t->scores, sizeof t->d_scores);
    memset(t->d_moves, 0, sizeof t->d_moves);
    const struct crf crf = { COUNT(sentences),      WORDS,   TAGS,    sentences,     right_tags,
                             { moves, t->d_moves }, forward, arrival, .weight = 0.5f };
    cpu_device()->crf_loss(cpu_device(), t->losses, t->d_scores, &crf);
    return (double)t->losses[0] + t->losses[1] + t->losses[2];
}

static void crf_matches_finite_differences(void **state)
{
    (void)state;
    struct crf_trial t = { random_floats(WORDS * TAGS), random_floats(WIDTH * WIDTH) };
    crf_value(&t);
    const struct crf_trial first = t;
    assert_gradient(crf_value, &t, t.scores, first.d_scores, WORDS * TAGS);
    assert_gradient(crf_value, &t, t.moves, first.d_moves, WIDTH * WIDTH);
}

/* exp(a path's score), or 0 if it has an I that continues nothing. */
static double path_weight(const float *scores, const float *moves, const uint32_t *path, size_t n)
{
    double score = 0;
    size_t from = TAGS;
    for (size_t i = 0; i < n; from = path[i++]) {
        if (tag_is_inside(path[i]) && from != path[i] && from != path[i] - 1)
            return 0;
        score += (double)moves[path[i] * WIDTH + from] + scores[i * TAGS + path[i]];
    }
    return exp(score + moves[TAGS * WIDTH + from]);
}

struct all_paths {
    double total, span_mass[WORDS][WORDS + 1][2]; /* by first word, end word and type */
    const char *best;
};

static struct all_paths *walk(const float *scores, const float *moves, size_t n)
{
    struct all_paths *all = zeros(1, sizeof *all);
    struct span_list spans = { 0 };
    double top = 0;
    for (size_t number = 0; number < (size_t)pow(TAGS, (double)n); number++) {
        uint32_t path[WORDS] = { 0 };
        for (size_t i = 0, rest = number; i < n; i++, rest /= TAGS)
            path[i] = rest % TAGS;
        const double weight = path_weight(scores, moves, path, n);
        spans.count = 0;
        assert_ok(tags_to_spans(&spans, path, n, false, &err));
        all->total += weight;
        for (size_t i = 0; i < spans.count; i++)
            all->span_mass[spans.items[i].first][spans.items[i].end][spans.items[i].type] += weight;
        if (weight > top)
            all->best = describe_spans(spans.items, spans.count, NULL);
        top = fmax(top, weight);
    }
    free(spans.items);
    return all;
}

static void crf_matches_enumeration(void **state)
{
    (void)state;
    struct span_list found = { 0 };
    size_t n_long_spans = 0;
    for (size_t round = 0; round < 12; round++) {
        struct crf_trial t = { random_floats(WORDS * TAGS), random_floats(WIDTH * WIDTH) };
        for (size_t i = 0; i < WORDS * TAGS; i++) /* up to where exp() would overflow a float */
            t.scores[i] *= (float)(1 + round * round);
        crf_value(&t);
        float moves[WIDTH * WIDTH];
        crf_forbid(memcpy(moves, t.moves, sizeof moves), TAGS);
        for (size_t s = 0; s < COUNT(sentences); s++) {
            const size_t first = sentences[s].first, n = range_size(sentences[s]);
            const float *scores = t.scores + first * TAGS;
            const struct all_paths *all = walk(scores, t.moves, n);
            const double loss =
                0.5 * (log(all->total) - log(path_weight(scores, t.moves, right_tags + first, n)));
            assert_near(t.losses[s], loss, 1e-5 * (1 + loss));

            assert_ok(crf_decode(&found, scores, moves, n, TAGS, &err));
            assert_string_equal(describe_spans(found.items, found.count, NULL), all->best);
            for (const struct span *f = found.items; f < found.items + found.count; f++) {
                assert_near(f->score, all->span_mass[f->first][f->end][f->type] / all->total, 1e-4);
                n_long_spans += f->end - f->first > 1;
            }
        }
    }
    assert_true(n_long_spans > 3);
    free(found.items);
}

static void probabilities_hold_along_a_very_long_line(void **state)
{
    (void)state;
    const size_t n = 200000;
    float *scores = zeros(n * TAGS, sizeof *scores), moves[WIDTH * WIDTH] = { 0 };
    for (size_t word = 0; word < n; word++)
        scores[word * TAGS + (word % 1000 == 5 ? tag_begin(1) : TAG_OUTSIDE)] =
            word % 1000 == 5 ? 2 : 30;
    crf_forbid(moves, TAGS);
    struct span_list found = { 0 };
    assert_ok(crf_decode(&found, scores, moves, n, TAGS, &err));
    assert_int_equal(found.count, n / 1000);
    for (size_t i = 0; i < found.count; i++) /* against O and the other type's B */
        assert_near(found.items[i].score, exp(2) / (exp(2) + 2), 1e-4);
    assert_ok(crf_decode(&found, scores, moves, 0, TAGS, &err));
    assert_int_equal(found.count, 0);
    free(found.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(bilstm_matches_finite_differences),
        TEST(gate_matches_finite_differences),
        TEST(crf_matches_finite_differences),
        TEST(crf_matches_enumeration),
        TEST(probabilities_hold_along_a_very_long_line),
    };
    return cmocka_run_group_tests_name("sequence", tests, NULL, NULL);
}
