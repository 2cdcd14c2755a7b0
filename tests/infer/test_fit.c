/* Scorer `fit`, part by part against plain solves in double and against enumeration. */
#include "gradient.h"
#include "infer/fit/chain.h"
#include "infer/fit/fit.h"
#include "infer/fit/panels.h"
#include "infer/fit/ridge.h"
#include "nn/cpu/cpu.h"
#include "workbench.h"

/* b [n, m] = a^-1 b, for a positive definite a [n, n]. */
static void solve_plainly(double *a, double *b, size_t n, size_t m)
{
    for (size_t pivot = 0; pivot < n; pivot++)
        for (size_t row = 0; row < n; row++) {
            const double factor = row == pivot ? 0 : a[row * n + pivot] / a[pivot * n + pivot];
            for (size_t j = 0; j < n; j++)
                a[row * n + j] -= factor * a[pivot * n + j];
            for (size_t j = 0; j < m; j++)
                b[row * m + j] -= factor * b[pivot * m + j];
        }
    for (size_t i = 0; i < n * m; i++)
        b[i] /= a[i / m * (n + 1)];
}

static double kernel_of(struct fit_words a, size_t i, struct fit_words b, size_t j)
{
    return exp(1.5 * (project(a.features + i * a.width, b.features + j * b.width, a.width) - 1)) *
           (a.shapes[i] == b.shapes[j] ? 1 : 0.75);
}

struct problem {
    struct fit_words words;
    size_t n_columns, n_centres;
    float *targets, *precisions;
    size_t *centres; /* NULL for the exact solve */
};

/* Fits without the words in `skip`, and scores the queries. On centres c, the coefficients solve
 * (K_cx P K_xc + K_cc + jitter) a = K_cx P Y. */
static float *refit(const struct problem *p, struct range skip, struct fit_words queries)
{
    const size_t n = p->words.count, m = p->centres ? p->n_centres : n, c = p->n_columns;
    double *a = zeros(m * m, sizeof *a), *b = zeros(m * c, sizeof *b), *k = zeros(m, sizeof *k);
    for (size_t x = 0; x < n; x++) {
        const double precision = x >= skip.first && x < skip.end ? 0 : p->precisions[x];
        for (size_t i = 0; i < m; i++)
            k[i] = kernel_of(p->words, x, p->words, p->centres ? p->centres[i] : i);
        for (size_t i = p->centres ? 0 : x; i < (p->centres ? m : x + 1); i++) {
            const double weight =
                p->centres ? precision * k[i] : precision; /* exact: (P K + I) a = P Y */
            for (size_t j = 0; j < m; j++)
                a[i * m + j] += weight * k[j];
            for (size_t j = 0; j < c; j++)
                b[i * c + j] += weight * p->targets[x * c + j];
        }
    }
    for (size_t i = 0; i < m; i++) {
        a[i * m + i] += p->centres ? RIDGE_JITTER : 1;
        for (size_t j = 0; p->centres && j < m; j++)
            a[i * m + j] += kernel_of(p->words, p->centres[i], p->words, p->centres[j]);
    }
    solve_plainly(a, b, m, c);
    float *scores = zeros(queries.count * c, sizeof *scores);
    for (size_t q = 0; q < queries.count; q++)
        for (size_t i = 0; i < m; i++) {
            const double alike = kernel_of(queries, q, p->words, p->centres ? p->centres[i] : i);
            for (size_t j = 0; j < c; j++)
                scores[q * c + j] += (float)(alike * b[i * c + j]);
        }
    return scores;
}

static struct fit_words random_words(size_t count)
{
    const struct fit_words words = { count, 9, random_floats(count * 9),
                                     zeros(count, sizeof(uint32_t)) };
    cpu_device()->unit_forward(cpu_device(), words.features, random_floats(count), count,
                               words.width);
    for (size_t i = 0; i < count; i++)
        words.shapes[i] = i % 3 == 0;
    return words;
}

static void check_ridge(size_t n, size_t n_centres, size_t block_size)
{
    struct problem p = { random_words(n), 3, n_centres, NULL, random_floats(n), NULL };
    p.centres = n_centres ? zeros(n_centres, sizeof *p.centres) : NULL;
    for (size_t i = 0; i < n_centres; i++)
        p.centres[i] = n - 1 - 2 * i;
    struct range *blocks = zeros(n, sizeof *blocks);
    size_t n_blocks = 0;
    for (uint32_t at = 0; at < n; at = blocks[n_blocks++].end)
        blocks[n_blocks] =
            (struct range){ at, (uint32_t)min_size(n, at + (n_blocks % 2 ? block_size : 1)) };

    struct device_arena keep = { .dev = cpu_device() };
    struct ridge ridge;
    assert_ok(ridge_init(&ridge, p.words, 3, p.centres, n_centres, &keep, &err));
    for (size_t round = 0; round < 3; round++) { /* the second has new targets only */
        for (size_t i = 0; round != 1 && i < n; i++)
            p.precisions[i] = (float[]){ 20, 2, 0.002f }[(i + round) % 3];
        if (round != 1)
            ridge_weigh(&ridge, p.precisions);
        p.targets = random_floats(n * 3);
        assert_ok(ridge_solve(&ridge, p.targets, &err));

        const struct fit_words queries = random_words(1030);
        float *scores = random_floats(queries.count * 3);
        assert_ok(ridge_predict(scores, &ridge.model, queries, cpu_device(), &err));
        assert_arrays_near(scores, refit(&p, (struct range){ 0 }, queries), queries.count * 3,
                           1e-3);

        float *left_out = arena_copy(&scratch, p.targets, n * 3, sizeof(float), &err);
        float *expected = zeros(n * 3, sizeof(float));
        assert_ok(ridge_leave_out(&ridge, left_out, blocks, n_blocks, &err));
        for (const struct range *b = blocks; b < blocks + n_blocks; b++)
            memcpy(expected + 3L * b->first,
                   refit(&p, *b, fit_words_slice(p.words, b->first, b->end - b->first)),
                   sizeof(float[3]) * (b->end - b->first));
        assert_arrays_near(left_out, expected, n * 3, 1e-3);
    }
    ridge_free(&ridge);
    device_arena_free(&keep);
}

static void exact_scores_and_left_out_scores_match_refits(void **state)
{
    (void)state;
    check_ridge(70, 0, 9);
}

static void so_do_those_on_centres(void **state)
{
    (void)state;
    check_ridge(40, 12, 5);
    check_ridge(1200, 17, RIDGE_BLOCK_LIMIT); /* more words than one pass holds */
}

static void so_do_those_in_panels(void **state)
{
    (void)state;
    const size_t n = 2 * PANEL + 31;
    const struct problem p = { random_words(n), 3, .targets = random_floats(n * 3),
                               .precisions = zeros(n, sizeof(float)) };
    const struct ridge_model model = { p.words, 3, zeros(3 * n, sizeof(float)) };
    for (size_t i = 0; i < n * 3; i++) {
        p.precisions[i / 3] = 1 / FIT_RIDGE;
        model.coefficients[i % 3 * n + i / 3] = p.targets[i];
    }
    struct panels panels;
    assert_ok(panels_init(&panels, n, cpu_device(), &err) &&
              panels_factor(&panels, fit_words_slice(p.words, 0, PANEL), 0, &err) &&
              panels_factor(&panels, fit_words_slice(p.words, 0, PANEL + 9), PANEL, &err) &&
              panels_factor(&panels, p.words, PANEL + 5, &err) &&
              panels_solve_forward(&panels, model.coefficients, 3, 0, &err) &&
              panels_solve_back(&panels, model.coefficients, 3, &err));
    panels_free(&panels);
    const struct fit_words queries = random_words(50);
    float *scores = zeros(queries.count * 3, sizeof *scores);
    assert_ok(ridge_predict(scores, &model, queries, cpu_device(), &err));
    assert_arrays_near(scores, refit(&p, (struct range){ 0 }, queries), queries.count * 3, 1e-3);
}

enum { TYPES = 2, COLUMNS = 1 + N_PLACES * TYPES, MAX_WORDS = 6 };

/* Sums over every way to mark a sentence. */
struct enumeration {
    struct chain_rules rules;
    size_t n_words;
    const float *scores;
    const uint32_t *known;
    double total, by_column[MAX_WORDS][COLUMNS], by_span[MAX_WORDS][MAX_WORDS + 1][TYPES];
};

/* Digit i of `code` says that word i is O (0), continues a span (1), or opens one of type digit
 * - 2. */
static void add_marking(struct enumeration *e, size_t code)
{
    struct span spans[MAX_WORDS];
    size_t count = 0, columns[MAX_WORDS] = { 0 };
    double score = 0;
    for (size_t word = 0; word < e->n_words; word++, code /= TYPES + 2) {
        const size_t digit = code % (TYPES + 2);
        const bool touches = count > 0 && spans[count - 1].end == word;
        if (digit == 1 && !touches)
            return;
        if (digit == 1)
            spans[count - 1].end++;
        if (digit >= 2) {
            score -= e->rules.entity_cost +
                     (touches && spans[count - 1].type == digit - 2 ? e->rules.repeat_cost : 0);
            spans[count++] = (struct span){ word, word + 1, digit - 2, 0 };
        }
    }
    for (size_t s = 0; s < count; s++)
        for (size_t word = spans[s].first; word < spans[s].end; word++)
            columns[word] = chain_column_of(spans[s], word);
    for (size_t word = 0; word < e->n_words; word++) {
        if (e->known && e->known[word] && e->known[word] != columns[word])
            return;
        score +=
            e->scores[word * COLUMNS + columns[word]] - (columns[word] ? 0 : e->rules.outside_cost);
    }
    const double weight = exp(e->rules.sharpness * score);
    e->total += weight;
    for (size_t word = 0; word < e->n_words; word++)
        e->by_column[word][columns[word]] += weight;
    for (size_t s = 0; s < count; s++)
        e->by_span[spans[s].first][spans[s].end][spans[s].type] += weight;
}

static struct enumeration *enumerate(struct chain_rules rules, size_t n_words, const float *scores,
                                     const uint32_t *known)
{
    struct enumeration *e = zeros(1, sizeof *e);
    *e = (struct enumeration){ rules, n_words, scores, known };
    for (size_t code = 0; code < (size_t)pow(TYPES + 2, (double)n_words); code++)
        add_marking(e, code);
    return e;
}

static size_t check_spans(const struct span_list *found, const struct enumeration *e, double least,
                          double power)
{
    struct span_list expected = { 0 };
    for (size_t first = 0; first < e->n_words; first++)
        for (size_t end = first + 1; end <= e->n_words; end++)
            for (size_t type = 0; type < TYPES; type++) {
                const double weight = e->by_span[first][end][type];
                const double odds = pow(weight / (e->total - weight), power);
                const struct span span = { first, end, type, (float)(1 - 1 / (1 + odds)) };
                assert_ok(span.score < least || list_push(&expected, span, &err));
            }
    spans_drop_overlaps(&expected);
    assert_string_equal(describe_spans(found->items, found->count, NULL),
                        describe_spans(expected.items, expected.count, NULL));
    for (size_t s = 0; s < expected.count; s++)
        assert_near(found->items[s].score, expected.items[s].score, 1e-3);
    free(expected.items);
    return found->count;
}

static void the_chain_matches_enumeration(void **state)
{
    (void)state;
    const uint32_t marks[MAX_WORDS] = { 0, chain_column(1, PLACE_FIRST),
                                        chain_column(1, PLACE_LAST) };
    size_t total = 0;
    for (size_t trial = 0; trial < 60; trial++) {
        const size_t n = 1 + trial % MAX_WORDS;
        const uint32_t *known = n >= 3 && trial >= 30 ? marks : NULL;
        const struct chain chain = { { TYPES, trial % 5 ? 2 : 25, 0.25, 0.2, 0.4 },
                                     n,
                                     zeros(n * COLUMNS, sizeof(double)) };
        float *scores = random_floats(n * COLUMNS);
        const struct enumeration *e = enumerate(chain.rules, n, scores, known);
        chain_solve(&chain, scores, known);
        for (size_t i = 0; i < n * COLUMNS; i++)
            assert_near(scores[i], e->by_column[i / COLUMNS][i % COLUMNS] / e->total, 1e-5);
        struct span_list found = { 0 };
        double doubt, expected = 0;
        assert_ok(chain_spans(&found, &doubt, &chain, scores, 0.05, &err));
        for (size_t first = 0; first < n; first++)
            for (size_t end = first + 1; end <= n; end++)
                for (size_t type = 0; type < TYPES; type++) {
                    const double p = e->by_span[first][end][type] / e->total;
                    expected += p >= CHAIN_LEAST_DOUBTED ? p * (1 - p) : 0;
                }
        assert_near(doubt, expected, 1e-4);
        total += check_spans(&found, e, 0.05, 1);
        free(found.items);
    }
    assert_true(total > 60);
}

/* The method's features in plain loops, from the mean and deviation of `examples`. */
static struct fit_words plain_words(const struct encoding *sentences, size_t count,
                                    double moments[2][TINY_DIM], bool examples)
{
    float(*v)[TINY_DIM] = zeros(200, sizeof *v), (*x)[3][TINY_DIM] = zeros(200, sizeof *x);
    uint32_t *shapes = zeros(200, sizeof *shapes);
    size_t n = 0, *owner = zeros(200, sizeof *owner);
    for (size_t s = 0; s < count; s++)
        for (size_t i = 0; i < sentences[s].tokens.n_words; owner[n++] = s, i++) {
            const struct range pieces = sentences[s].tokens.words[i];
            shapes[n] = sentences[s].tokens.shapes[i];
            for (size_t at = pieces.first * (size_t)TINY_DIM; at < pieces.end * (size_t)TINY_DIM;
                 at++)
                v[n][at % TINY_DIM] +=
                    sentences[s].states[0][at] / (float)(pieces.end - pieces.first);
        }
    for (size_t j = 0; j < TINY_DIM; j++) {
        for (size_t i = 0; examples && i < n; i++) {
            moments[0][j] += v[i][j] / (double)n;
            moments[1][j] += v[i][j] * v[i][j] / (double)n;
        }
        for (size_t i = 0; i < n; i++)
            v[i][j] = (float)((v[i][j] - moments[0][j]) /
                              sqrt(moments[1][j] - pow(moments[0][j], 2) + 1e-5));
    }
    for (size_t i = 0; i < n; i++) {
        for (size_t other = 0; other < n; other++)
            for (size_t j = 0; j < TINY_DIM && owner[other] == owner[i]; j++)
                x[i][other == i  ? 0
                     : other < i ? 1
                                 : 2][j] +=
                    (float)(pow(0.5, fabs((double)other - (double)i)) * v[other][j] /
                            sqrt(project(v[other], v[other], TINY_DIM)));
        for (size_t part = 0; part < 3; part++) {
            const double length = sqrt(project(x[i][part], x[i][part], TINY_DIM));
            for (size_t j = 0; j < TINY_DIM && length > 0; j++)
                x[i][part][j] *= (float)(sqrt((part ? 0.35 : 1) / 1.7) / length);
        }
    }
    return (struct fit_words){ n, 3L * TINY_DIM, x[0][0], shapes };
}

static void share_plainly(float *shared, const float *scores)
{
    const size_t first[] = { 1, 0, 0, 1 }, last[] = { 0, 0, 1, 1 }; /* by place */
    shared[0] = scores[0];
    for (size_t to = 0; to < COLUMNS - 1; to++)
        for (size_t from = 0; from < COLUMNS - 1; from++) {
            const double edges =
                (double)((first[to % 4] == first[from % 4]) + (last[to % 4] == last[from % 4])) / 2;
            shared[1 + to] += (float)(((to / 4 == from / 4 ? 0.4 * edges + 0.4 : 0) + 0.2 * edges) *
                                      scores[1 + from]);
        }
}

static void the_whole_scorer_matches_brute_force(void **state)
{
    (void)state;
    struct workbench *w = workbench_open(
        write_text("pool", "[Ana](who) met [Bo Quillfeather](who) in [Oslo](where).\nit rained\n"
                           "we flew to [New Old Rome](where) on 7 June\nhi [Zoe](who)\n"),
        write_text("test", "Zoe met Ana in Rome.\nOslo\nhi Bo Quillfeather\nwe flew to New Old "
                           "Rome\nit rained in Oslo\n"));
    struct finder *finder = workbench_all(w);
    w->settings.threshold = 0.02;
    workbench_tag(w, SCORER_FIT, finder);

    double moments[2][TINY_DIM] = { { 0 } };
    struct problem p = {
        plain_words(finder->examples.supports.encodings, w->pool.count, moments, true), COLUMNS
    };
    p.targets = zeros(p.words.count * COLUMNS, sizeof(float));
    p.precisions = zeros(p.words.count, sizeof(float));
    for (size_t s = 0, at = 0; s < w->pool.count; s++)
        for (size_t word = 0; word < w->pool.items[s].n_words; word++, at++) {
            size_t column = 0;
            for (size_t i = 0; i < w->pool.items[s].n_spans; i++)
                if (spans_overlap(w->pool.items[s].spans[i], (struct span){ word, word + 1 }))
                    column = chain_column_of(w->pool.items[s].spans[i], word);
            p.targets[at * COLUMNS + column] = 1;
            p.precisions[at] = 10;
        }
    /* A^-1 Y is the precision times Y less the fitted scores. Each type has four words, so
     * neither has a gain. */
    const float *fitted = refit(&p, (struct range){ 0 }, p.words);
    double squares = 0;
    for (size_t i = 0; i < p.words.count * COLUMNS; i++)
        squares += p.targets[i] * 10 * (p.targets[i] - fitted[i]);
    const struct fit *fit = finder->scorer.state;
    assert_near(fit->squares, squares, 1e-3 * squares);
    const struct chain_rules rules = fit->rules;
    size_t total = 0;
    for (size_t q = 0; q < w->test.count; q++) {
        const struct fit_words words = plain_words(&w->queries[q], 1, moments, false);
        float *scores = refit(&p, (struct range){ 0 }, words);
        float *shared = zeros(words.count * COLUMNS, sizeof *shared);
        for (size_t i = 0; i < words.count; i++)
            share_plainly(shared + i * COLUMNS, scores + i * COLUMNS);
        total += check_spans(&w->taggings[q].found, enumerate(rules, words.count, shared, NULL),
                             0.02, 0.7);
    }
    assert_true(total >= 6);
    workbench_close(w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(exact_scores_and_left_out_scores_match_refits),
        TEST(so_do_those_on_centres),
        TEST(so_do_those_in_panels),
        TEST(the_chain_matches_enumeration),
        TEST(the_whole_scorer_matches_brute_force),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
