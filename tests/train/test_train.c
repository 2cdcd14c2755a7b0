/* Training data, episodes, and the loop. */
#include "episode_step.h"
#include "nn/cpu/cpu.h"
#include "shell.h"
#include "train/run.h"

#include <malloc.h>

#define NEWS "examples/news.txt"

static void long_sentences_are_split_or_skipped_and_counted(void **state)
{
    (void)state;
    const char *path =
        write_text("long.txt", "x x x [a b](T) x x x [c](T)\n[a b c d e](T) x\n[d](T)\n[e](T)\n");
    struct train_settings settings = tiny_run_settings("", OBJECTIVE_SPAN);
    settings.max_length = 4;
    settings.supports = 1;
    struct model model;
    struct source source;
    load_model(&model, TINY);
    assert_ok(load_source(&source, path, &model, &settings));
    const char *all = "";
    for (const struct sentence *s = source.corpus.items;
         s < source.corpus.items + source.corpus.count; s++)
        all =
            format("%s%s: %s; ", all, s->text, describe_spans(s->spans, s->n_spans, &source.types));
    assert_string_equal(all, "x x x: ; a b x x: 0-2 T; x c: 1-2 T; x: ; d: 0-1 T; e: 0-1 T; ");
    assert_true(source.n_split == 2 && source.n_skipped == 1 && source.empty.count == 2);
    source_free(&source);

    settings.long_sentences = LONG_SKIP;
    assert_ok(load_source(&source, path, &model, &settings));
    assert_true(source.corpus.count == 2 && source.n_skipped == 2);
    source_free(&source);
    settings.supports = 2;
    assert_refused(load_source(&source, path, &model, &settings), "2 were skipped as too long");
    source_free(&source);
    model_free(&model);

    /* Every mention lies past the limit. A run stops at any loss or weight that is not finite. */
    path = write_text("late.txt", "x x x x x [a](T)\nx x x x x [b](T)\nx x x x x [c](T)\n");
    for (size_t objective = 0; objective_names[objective]; objective++) {
        settings = tiny_run_settings(objective_names[objective], objective);
        settings.train.items[0] = path;
        settings.max_length = settings.steps = 4;
        assert_ok(trains(&settings));
    }
}

static size_t check_episode(const struct episode *episode)
{
    const struct sentence *sentences = episode->source->corpus.items;
    size_t empty = 0;
    assert_true(episode->n_ways > 0 && episode->n_queries > 0);
    for (size_t i = 0; i < episode->n_ways * episode->n_supports; i++) {
        const struct mention support = episode->supports[i];
        const size_t type = sentences[support.sentence].spans[support.span].type;
        assert_int_equal(episode_way(episode, type), i / episode->n_supports);
        for (size_t q = 0; q < episode->n_queries; q++)
            assert_int_not_equal(episode->queries[q], support.sentence);
    }
    for (size_t q = 0; q < episode->n_queries; q++)
        empty += sentences[episode->queries[q]].n_spans == 0;
    return empty;
}

static void episodes_keep_their_rules(void **state)
{
    (void)state;
    struct train_settings settings = tiny_run_settings("", OBJECTIVE_SPAN);
    settings.ways = 3;
    settings.queries = 8;
    settings.empty_queries = 0.25;
    struct model model;
    struct source sources[2];
    struct episode episode;
    load_model(&model, TINY);
    assert_ok(load_source(&sources[0], NEWS, &model, &settings));
    const char *least = write_text("least.txt", "[a](A) [b](B)\n[c](A) [d](B)\n[e](A) [f](B)\n");
    assert_ok(load_source(&sources[1], least, &model, &settings));
    assert_ok(episode_init(&episode, sources, 2, &settings, &scratch, &err));
    double queries = 0, empty = 0, steps = 0;
    for (size_t step = 1; step <= 1000; step++) {
        episode_draw(&episode, sources, 2, &settings, step);
        empty += (double)check_episode(&episode);
        for (size_t i = 0; episode.source == sources && i < episode_size(&episode); i++)
            for (size_t j = 0; j < i; j++)
                assert_int_not_equal(episode_sentence(&episode, i), episode_sentence(&episode, j));
        steps += episode.source == sources;
        queries += episode.source == sources ? (double)episode.n_queries : 0;
    }
    assert_near(steps, 500, 60);
    assert_near(queries / steps, 8, 0.01);
    assert_near(empty / queries, 0.25, 0.03);
    source_free(&sources[0]);
    source_free(&sources[1]);
    model_free(&model);
}

static void some_episodes_tell_one_type_by_the_word_before(void **state)
{
    (void)state;
    const char *text = "";
    for (int i = 0; i < 4; i++)
        text = format("%sIn [%d](city) at [a](city) we [b](name)\nin [b](city) a [%d](city)\nwe\n",
                      text, i, i);
    struct train_settings settings = tiny_run_settings("", OBJECTIVE_SPAN);
    settings.context_share = 0.25;
    settings.empty_queries = 1;
    settings.ways = 4;
    const char *path = write_text("roles.txt", text);
    struct model model;
    struct source source;
    struct episode episode;
    load_model(&model, TINY);
    assert_ok(load_source(&source, path, &model, &settings));
    assert_ok(episode_init(&episode, &source, 1, &settings, &scratch, &err));
    double by_context = 0;
    for (size_t number = 1; number <= 400; number++) {
        episode_draw(&episode, &source, 1, &settings, number);
        assert_int_equal(check_episode(&episode), 4);
        by_context += episode.source != &source;
        /* A city after "in", "at" and "a". A name has only one context. */
        assert_int_equal(episode.n_ways, episode.source == &source ? 2 : 3);
        for (size_t i = 0; episode.source != &source && i < 3 * episode.n_supports; i++) {
            const struct mention support = episode.supports[i];
            assert_int_equal(source.corpus.items[support.sentence].spans[support.span].type, 0);
        }
    }
    assert_near(by_context, 100, 30);
    source_free(&source);
    settings.min_mentions = 5;
    assert_refused(load_source(&source, path, &model, &settings), "--context-share 0");
    source_free(&source);
    model_free(&model);
}

static void the_rate_rises_and_then_falls(void **state)
{
    (void)state;
    const double expected[] = { 4, 8, 8, 7, 6, 5, 4, 3, 2, 1 };
    for (size_t i = 0; i < COUNT(expected); i++)
        assert_near(8 * train_schedule(i + 1, 10, 0.2), expected[i], 1e-12);
}

static double mean_loss(const char *log, size_t first, size_t end)
{
    double sum = 0;
    for (size_t i = 0; i < end; i++) {
        log = strstr(log, "\"loss\":") + 7;
        sum += i >= first ? strtod(log, NULL) : 0;
    }
    return sum / (double)(end - first);
}

static void every_objective_learns(void **state)
{
    (void)state;
    const char *text = "";
    for (int i = 0; i < 40; i++)
        text = format("%s%.*s[%c](letter) in %.*s[%d](digit)\n", text, i % 3 * 3, "we we ",
                      'a' + i % 7, i % 2 * 3, "at ", i % 9);
    for (size_t objective = 0; objective_names[objective]; objective++) {
        struct train_settings settings = tiny_run_settings(objective_names[objective], objective);
        settings.train.items[0] = write_text("easy.txt", text);
        settings.steps = 80;
        settings.lr = 1e-2;
        settings.anchor = 0;
        assert_ok(trains(&settings));
        const char *log = read_file(format("%s/log.jsonl", settings.out), NULL);
        CHECK(mean_loss(log, 70, 80) < 0.5 * mean_loss(log, 0, 5), "%s: from %g to %g",
              objective_names[objective], mean_loss(log, 0, 5), mean_loss(log, 70, 80));
    }
}

/* Sentences differ in length, so a mean of the batches' means would not do. */
static void two_batches_in_a_step_are_one_of_twice_the_size(void **state)
{
    (void)state;
    const char *logs[2];
    for (size_t n = 1; n <= 2; n++) {
        struct train_settings settings = tiny_run_settings(format("%zu", n), OBJECTIVE_GEMNET);
        settings.dropout = settings.attention_dropout = settings.drop_words =
            settings.drop_sentences = 0;
        settings.episodes = n;
        settings.batch = 10 / n;
        settings.steps = 14; /* short of the epoch's last batch, which is smaller */
        assert_ok(trains(&settings));
        logs[n - 1] = read_file(format("%s/log.jsonl", settings.out), NULL);
    }
    for (const char *a = logs[0], *b = logs[1]; *a;
         a = strchr(a, '\n') + 1, b = strchr(b, '\n') + 1) {
        assert_near(number_at(a, "loss"), number_at(b, "loss"), 1e-4);
        assert_near(number_at(a, "grad_norm"), number_at(b, "grad_norm"), 1e-4);
    }
}

static size_t heap_bytes[2];

static void weigh_heap(void *context, const struct step_report *report)
{
    (void)context;
    const struct mallinfo2 heap = mallinfo2();
    if (report->step == 400 || report->step == 2000)
        heap_bytes[report->step == 2000] = heap.uordblks + heap.hblkhd;
}

static void memory_is_flat_over_2000_steps(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); /* its allocator does not report to mallinfo2() */
#endif
    for (size_t objective = 0; objective_names[objective]; objective++) {
        struct train_settings settings = tiny_run_settings(objective_names[objective], objective);
        settings.dev = settings.train;
        settings.steps = 2001;
        settings.lr = 1e-4;
        size_t step;
        assert_ok(train(&step, &settings, cpu_device(), &ONE_RANK,
                        &(struct train_hooks){ .on_step = weigh_heap }, &err));
        CHECK(heap_bytes[0] > 0 && heap_bytes[1] <= heap_bytes[0] + 4096,
              "%s: from %zu to %zu bytes", objective_names[objective], heap_bytes[0],
              heap_bytes[1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(long_sentences_are_split_or_skipped_and_counted),
        TEST(episodes_keep_their_rules),
        TEST(some_episodes_tell_one_type_by_the_word_before),
        TEST(the_rate_rises_and_then_falls),
        TEST(every_objective_learns),
        TEST(two_batches_in_a_step_are_one_of_twice_the_size),
        TEST(memory_is_flat_over_2000_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
