/* Hidden states: against PyTorch, across batches, and past the position limit. */
#include "bert/encoder.h"
#include "data/read.h"
#include "nn/cpu/cpu.h"
#include "store/safetensors.h"
#include "support.h"

#include "base/threads.h"

enum { DIM = 20, WINDOW = 32 };

static struct model model;
static struct encoder encoder;

static int begin(void **state)
{
    (void)state;
    load_model(&model, TINY);
    return !encoder_init(&encoder, &model.bert, (struct taps){ { 2, 1 }, 2 }, &err);
}

static int end(void **state)
{
    (void)state;
    encoder_free(&encoder);
    model_free(&model);
    return 0;
}

static void each_tap_matches_pytorch(void **state)
{
    (void)state;
    struct corpus corpus = { 0 };
    struct names types = { 0 };
    struct safetensors file;
    assert_ok(corpus_read(&corpus, &types, "tests/fixtures/episode.txt", AS_FOUND, 0, &err));
    assert_ok(safetensors_open(&file, "tests/fixtures/expected.safetensors", &err));
    struct encoding *encodings = zeros(corpus.count, sizeof *encodings);
    for (size_t i = 0; i < corpus.count; i++)
        assert_ok(tokenizer_sentence(&model.tokenizer, &encodings[i].tokens, &corpus.items[i],
                                     &scratch, &err));
    assert_ok(encoder_run(&encoder, encodings, corpus.count, &scratch, &err));
    const size_t n = encodings[0].tokens.n_ids;
    for (size_t tap = 0; tap < 2; tap++) {
        float *expected = zeros(n * DIM, sizeof(float));
        assert_ok(safetensors_read(&file, expected, tap ? "hidden/1" : "hidden/2", n, DIM, &err));
        assert_arrays_near(encodings[0].states[tap], expected, n * DIM, 1e-5);
    }
    safetensors_close(&file);
    corpus_free(&corpus);
    names_free(&types);
}

/* [CLS], n - 2 of some words, [SEP]. */
static struct encoding sentence_of(size_t n, size_t shift)
{
    struct encoding encoding = { .tokens = { .ids = zeros(n, sizeof(uint32_t)), .n_ids = n } };
    for (size_t i = 0; i < n; i++)
        encoding.tokens.ids[i] = (uint32_t)(5 + (i + shift) * 7 % 199);
    encoding.tokens.ids[0] = model.tokenizer.special.start;
    encoding.tokens.ids[n - 1] = model.tokenizer.special.end;
    return encoding;
}

static void batching_changes_nothing(void **state)
{
    (void)state;
    struct encoding together[150];
    for (size_t i = 0; i < COUNT(together); i++)
        together[i] = sentence_of(2 + i * 5 % 40, i);
    const size_t usual = threads_use(3);
    assert_ok(encoder_run(&encoder, together, COUNT(together), &scratch, &err));
    assert_int_equal(encoder.n_workers, 3);
    assert_int_equal(threads_count(), 3);
    threads_use(usual);
    for (size_t i = 0; i < COUNT(together); i++) {
        struct encoding alone = { .tokens = together[i].tokens };
        assert_ok(encoder_run(&encoder, &alone, 1, &scratch, &err));
        assert_arrays_near(together[i].states[0], alone.states[0], alone.tokens.n_ids * DIM, 1e-5);
    }
}

/* Each token's state must be its state in some full window that has text on both sides of it. */
static void long_text_is_windowed_and_never_cut(void **state)
{
    (void)state;
    const size_t lengths[] = { WINDOW + 1, 2 * WINDOW, 103 }, margin = WINDOW / 8;
    for (size_t c = 0; c < COUNT(lengths); c++) {
        const size_t n = lengths[c];
        struct encoding whole = sentence_of(n, 0);
        assert_ok(encoder_run(&encoder, &whole, 1, &scratch, &err));
        bool *matched = zeros(n, sizeof *matched);
        for (size_t start = 0; start + WINDOW <= n; start++) {
            struct encoding part = sentence_of(WINDOW, start);
            assert_ok(encoder_run(&encoder, &part, 1, &scratch, &err));
            for (size_t i = start ? margin : 0; i < WINDOW - (start + WINDOW < n ? margin : 0); i++)
                matched[start + i] |= relative_error(whole.states[0] + (start + i) * DIM,
                                                     part.states[0] + i * DIM, DIM) <= 1e-5;
        }
        for (size_t i = 0; i < n; i++)
            CHECK(matched[i], "token %zu of %zu", i, n);
    }
}

/* The markers' rows lie past the stored table, and writing them must leave the file alone. */
static void packed_and_lazy_weights_give_the_same_states(void **state)
{
    (void)state;
    struct encoding expected = sentence_of(9, 0), actual = expected;
    expected.tokens.ids[2] = model.open_marker, expected.tokens.ids[4] = model.close_marker;
    assert_ok(encoder_run(&encoder, &expected, 1, &scratch, &err));
    copy_tiny("untouched");
    const char *names[] = { copy_tiny("m"), "tests/fixtures/format1.h5" };
    for (size_t i = 0; i < 3 * COUNT(names); i++) {
        const enum precision precision =
            (enum precision[]){ PRECISION_FP32, PRECISION_BF16, PRECISION_INT8 }[i / COUNT(names)];
        const struct device *dev = cpu_device_at(cpu_choose_level(&err), precision);
        struct model packed;
        struct encoder own;
        assert_ok(model_open(&packed, names[i % 2], (struct progress){ 0 }, &err) &&
                  model_load(&packed, dev, 2, WEIGHTS_PACKED, &err));
        assert_ok(encoder_init(&own, &packed.bert, encoder.taps, &err) &&
                  encoder_run(&own, &actual, 1, &scratch, &err));
        assert_true((packed.lazy_words.values != NULL) == (i % 2 == 0));
        assert_arrays_near(actual.states[0], expected.states[0], 9 * DIM,
                           precision == PRECISION_FP32 ? 1e-5 : 0.05);
        encoder_free(&own);
        model_free(&packed);
    }
    assert_true(same_files("m/model.safetensors", "untouched/model.safetensors"));
}

static void damaged_weights_are_an_error(void **state)
{
    (void)state;
    float *weight = model.bert.layers[1].up.weight.value, before = *weight;
    *weight = NAN;
    struct encoding encoding = sentence_of(5, 0);
    assert_refused(encoder_run(&encoder, &encoding, 1, &scratch, &err), "not finite");
    *weight = before;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(each_tap_matches_pytorch),
        TEST(batching_changes_nothing),
        TEST(long_text_is_windowed_and_never_cut),
        TEST(packed_and_lazy_weights_give_the_same_states),
        TEST(damaged_weights_are_an_error),
    };
    return cmocka_run_group_tests(tests, begin, end);
}
