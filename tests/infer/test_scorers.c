/* The paper's scorers and its baseline, against brute force; and their decoders on fixed scores. */
#include "data/tags.h"
#include "gradient.h"
#include "infer/span_decode.h"
#include "workbench.h"

enum { MAX_IDS = 256, MAX_SUPPORTS = 16 };

/* Three words, the second of two pieces: [CLS] a b ##b c [SEP] */
static const struct tokens three_words = { NULL, (struct range[]){ { 1, 2 }, { 2, 4 }, { 4, 5 } },
                                           6, 3 };

/* scores: [token][start or end][type] */
static const char *decode(const float scores[6][2][2])
{
    struct span_list found = { 0 };
    assert_ok(span_decode(&found, &scores[0][0][0], 2, &three_words, &err));
    const char *text = describe_spans(found.items, found.count, NULL);
    free(found.items);
    return text;
}

static void decoding_fixed_scores(void **state)
{
    (void)state;
    /* The last word alone is a span, and [SEP] is none. */
    assert_string_equal(decode((float[6][2][2]){ [4] = { { 1 }, { 1 } }, [5] = { { 9 }, { 9 } } }),
                        "2-3 0");
    /* No span starts or ends inside a word. */
    assert_string_equal(decode((float[6][2][2]){ [2] = { { 1 }, { 9 } }, [3] = { { 9 }, { 1 } } }),
                        "1-2 0");
    /* An end before its start is no span. */
    assert_string_equal(decode((float[6][2][2]){ [1] = { { 0 }, { 4 } }, [4] = { { 5 }, { 0 } } }),
                        "2-3 0");
    /* It must beat [CLS]. */
    assert_string_equal(decode((float[6][2][2]){ [0] = { { 1 }, { 2 } }, [4] = { { 2 }, { 1 } } }),
                        "");
    /* The second best lies left of the best, and is kept. */
    assert_string_equal(
        decode((float[6][2][2]){ [1] = { { 0, 1 }, { 0, 1 } }, [4] = { { 5 }, { 5 } } }),
        "0-1 1, 2-3 0");
    /* One that overlaps the best is not. */
    assert_string_equal(decode((float[6][2][2]){ [1] = { { 0, 1 } }, [4] = { { 5 }, { 5, 1 } } }),
                        "2-3 0");
}

struct supports {
    size_t count;
    float open[MAX_SUPPORTS][TINY_DIM], close[MAX_SUPPORTS][TINY_DIM], sum[MAX_SUPPORTS][TINY_DIM];
};

static void sum_states(float sum[TINY_DIM], const struct encoding *sentence)
{
    memset(sum, 0, TINY_DIM * sizeof *sum);
    for (size_t i = 0; i < sentence->tokens.n_ids * TINY_DIM; i++)
        sum[i % TINY_DIM] += sentence->states[0][i];
}

/* Encodes one type's supports afresh. */
static struct supports *supports_of(struct workbench *w, const struct finder *finder, size_t type)
{
    struct supports *s = zeros(1, sizeof *s);
    const struct support_set *set = &finder->examples.supports;
    for (const struct sentence *e = set->sentences; e < set->sentences + set->count; e++)
        for (const struct span *span = e->spans; span < e->spans + e->n_spans; span++) {
            if (span->type != type)
                continue;
            struct tokens plain;
            assert_ok(tokenizer_sentence(&w->model.tokenizer, &plain, e, &scratch, &err));
            const size_t first = plain.words[span->first].first,
                         end = plain.words[span->end - 1].end;
            uint32_t ids[MAX_IDS], *id = ids;
            for (size_t i = 0; i < plain.n_ids; i++) {
                if (i == first || i == end)
                    *id++ = i == first ? w->model.open_marker : w->model.close_marker;
                *id++ = plain.ids[i];
            }
            struct encoding marked = { .tokens = { .ids = ids, .n_ids = plain.n_ids + 2 } };
            assert_ok(encoder_run(&w->encoder, &marked, 1, &scratch, &err));
            memcpy(s->open[s->count], marked.states[0] + first * TINY_DIM, sizeof s->open[0]);
            memcpy(s->close[s->count], marked.states[0] + (end + 1) * TINY_DIM, sizeof s->open[0]);
            sum_states(s->sum[s->count++], &marked);
        }
    return s;
}

static size_t count_above(const double *x, size_t n, double value)
{
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        count += x[i] > value;
    return count;
}

/* Eq. 15-20 for one token. With `vote`, only support `voter` counts. */
static double edge_score(const struct workbench *w, enum scorer_kind kind, const struct supports *s,
                         size_t voter, const struct encoding *query, size_t token, bool end)
{
    double dots[MAX_SUPPORTS], cosines[MAX_SUPPORTS], total = 0, mass = 0;
    float sum[TINY_DIM];
    sum_states(sum, query);
    for (size_t j = 0; j < s->count; j++) {
        dots[j] =
            project(query->states[0] + token * TINY_DIM, end ? s->close[j] : s->open[j], TINY_DIM);
        cosines[j] = project(sum, s->sum[j], TINY_DIM) /
                     sqrt(project(sum, sum, TINY_DIM) * project(s->sum[j], s->sum[j], TINY_DIM));
    }
    for (size_t j = 0; j < s->count; j++) {
        double weight = exp(w->settings.temperature * cosines[j]);
        if (kind == SCORER_HARD)
            weight = count_above(dots, s->count, dots[j]) < w->settings.top_k;
        if (kind == SCORER_TOPK_SOFT &&
            count_above(cosines, s->count, cosines[j]) >= w->settings.top_k)
            weight = 0;
        if (kind == SCORER_VOTE)
            weight = j == voter;
        total += weight * dots[j];
        mass += weight;
    }
    return total / mass;
}

/* Algorithm I, by trying every pair of words. */
static struct span best_span(const struct workbench *w, enum scorer_kind kind,
                             const struct supports *s, size_t voter, const struct encoding *query)
{
    double starts[MAX_IDS] = { 0 }, ends[MAX_IDS] = { 0 };
    for (size_t i = 0; i < query->tokens.n_ids; i++) {
        starts[i] = edge_score(w, kind, s, voter, query, i, false);
        ends[i] = edge_score(w, kind, s, voter, query, i, true);
    }
    struct span best = { .score = (float)(starts[0] + ends[0]) };
    const struct range *words = query->tokens.words;
    for (size_t first = 0; first < query->tokens.n_words; first++)
        for (size_t last = first; last < query->tokens.n_words; last++) {
            const float score = (float)(starts[words[first].first] + ends[words[last].end - 1]);
            if (score > best.score)
                best = (struct span){ first, last + 1, 0, score };
        }
    return best;
}

static struct span most_voted(const struct workbench *w, const struct supports *s,
                              const struct encoding *query)
{
    struct span ballots[MAX_SUPPORTS], winner = { 0 };
    for (size_t j = 0; j < s->count; j++)
        ballots[j] = best_span(w, SCORER_VOTE, s, j, query);
    double most = 0;
    for (size_t j = 0; j < s->count; j++) {
        double votes = 0;
        for (size_t k = 0; k < s->count; k++)
            if (ballots[k].first == ballots[j].first && ballots[k].end == ballots[j].end)
                votes += 1 + 1e-4 * ballots[k].score;
        if (votes > most) {
            most = votes;
            winner = ballots[j];
        }
    }
    return winner;
}

/* Algorithm II: a span stands unless a better one that stands overlaps it. */
static void remove_overlaps(struct span_list *spans)
{
    size_t kept = 0;
    while (kept < spans->count) {
        struct span *items = spans->items;
        for (size_t i = kept; i < spans->count; i++)
            if (items[i].score > items[kept].score) {
                const struct span better = items[i];
                items[i] = items[kept];
                items[kept] = better;
            }
        for (size_t i = spans->count; --i > kept;)
            if (items[i].first < items[kept].end && items[kept].first < items[i].end)
                items[i] = items[--spans->count];
        kept++;
    }
}

/* Short enough for the tiny model's window; `rare` has fewer than K supports, `absent` none. */
static struct workbench *open_small(void)
{
    const char *pool = "";
    for (int i = 0; i < 6; i++)
        pool = format("%s[%c Quillfeather](who) met [%c](who) in [Oslo %d](where) %s\n", pool,
                      'a' + i, 'p' + i, i, i == 2 ? "last [June](rare)" : "");
    const char *test = "[hi](absent)\n";
    for (int i = 0; i < 60; i++)
        test = format("%s%c%c we flew to %d %.*s\n", test, 'a' + i % 26, 'z' - i % 11, i * 37,
                      i % 20, "Rome on my own, Ana!");
    return workbench_open(write_text("pool", pool), write_text("test", test));
}

static void span_scorers_match_brute_force(void **state)
{
    (void)state;
    struct workbench *w = open_small();
    struct finder *finder = workbench_draw(w, 5, LABELS_MENTION, 0);
    const struct supports *supports[3];
    for (size_t type = 0; type < 3; type++)
        supports[type] = supports_of(w, finder, type);
    w->settings.top_k = 2;
    w->settings.temperature = 40;
    for (enum scorer_kind kind = SCORER_HARD; kind <= SCORER_VOTE; kind++) {
        workbench_tag(w, kind, finder);
        size_t total = 0;
        for (size_t i = 0; i < w->test.count; i++) {
            const struct encoding *query = &w->queries[i];
            struct span_list expected = { .items = zeros(3, sizeof(struct span)) };
            for (size_t type = 0; type < 3; type++) {
                struct span span = kind == SCORER_VOTE
                                       ? most_voted(w, supports[type], query)
                                       : best_span(w, kind, supports[type], 0, query);
                span.type = type;
                if (span.end > 0)
                    expected.items[expected.count++] = span;
            }
            if (kind != SCORER_VOTE)
                remove_overlaps(&expected);
            spans_sort(&expected);
            const struct span_list *found = &w->taggings[i].found;
            assert_string_equal(describe_spans(found->items, found->count, NULL),
                                describe_spans(expected.items, expected.count, NULL));
            for (size_t s = 0; s < found->count; s++)
                assert_true(found->items[s].score > 0 && found->items[s].score <= 1);
            total += found->count;
        }
        assert_true(total > 30);
    }
    workbench_close(w);
}

static uint32_t heaviest_tag(const struct finder *finder, const float *vector)
{
    double mass[9] = { 0 };
    const struct support_set *set = &finder->examples.supports;
    for (const struct sentence *e = set->sentences; e < set->sentences + set->count; e++) {
        const struct encoding *plain = &set->encodings[e - set->sentences];
        uint32_t tags[MAX_IDS] = { 0 };
        for (size_t s = 0; s < e->n_spans; s++)
            tags_mark(tags, e->spans[s]);
        for (size_t i = 0; i < plain->tokens.n_words; i++)
            mass[tags[i]] += exp(
                project(vector, plain->states[0] + plain->tokens.words[i].first * (size_t)TINY_DIM,
                        TINY_DIM));
    }
    uint32_t best = 0;
    while (count_above(mass, COUNT(mass), mass[best]) > 0)
        best++;
    return best;
}

static void neighbor_matches_brute_force(void **state)
{
    (void)state;
    struct workbench *w = open_small();
    struct finder *finder = workbench_draw(w, 3, LABELS_SENTENCE, 0);
    workbench_tag(w, SCORER_NEIGHBOR, finder);
    size_t total = 0;
    for (size_t i = 0; i < w->test.count; i++) {
        const struct encoding *query = &w->queries[i];
        uint32_t tags[MAX_IDS];
        for (size_t word = 0; word < query->tokens.n_words; word++)
            tags[word] = heaviest_tag(finder, query->states[0] + query->tokens.words[word].first *
                                                                     (size_t)TINY_DIM);
        struct span_list expected = { 0 }, *found = &w->taggings[i].found;
        assert_ok(tags_to_spans(&expected, tags, query->tokens.n_words, false, &err));
        assert_string_equal(describe_spans(found->items, found->count, NULL),
                            describe_spans(expected.items, expected.count, NULL));
        total += found->count;
        free(expected.items);
    }
    assert_true(total > 30);
    workbench_close(w);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(decoding_fixed_scores),
        TEST(span_scorers_match_brute_force),
        TEST(neighbor_matches_brute_force),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
