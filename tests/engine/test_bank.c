/* Saved example banks. */
#include "data/read.h"
#include "engine/bank.h"
#include "shell.h"
#include "store/hdf5_io.h"
#include "workbench.h"

#define EXAMPLES "tests/fixtures/episode.txt"
#define TAG "$EXNER tag "
#define FROM_TEXT TAG "--model " TINY " --examples " EXAMPLES
#define QUERIES "we met Ana in Oslo last June\nBo flew to Malmö\n"

static void a_bank_tags_as_its_examples_do(void **state)
{
    (void)state;
    const char *queries = format(QUERIES "%s", read_file("examples/support.txt", NULL));
    const char *flags[] = { "--labels mention --layer 2 --threshold 0.01",
                            "--threshold 0.01 --exact-limit 9 --centres 9 --seed 4",
                            "--scorer topk-soft --top-k 1 --temperature 9" };
    for (size_t i = 0; i < COUNT(flags); i++) {
        assert_runs(format(FROM_TEXT " %s --save-bank $T/bank", flags[i]), queries);
        const char *expected = out;
        assert_contains(out, "label");
        assert_runs("EXNER=$(realpath $EXNER) && cd $T && " TAG "--bank bank", queries);
        assert_string_equal(out, expected);
        assert_string_equal(messages, "");
    }
}

/* Other numbers in their place change the result. */
static void saved_encodings_are_the_ones_used(void **state)
{
    (void)state;
    const char *cases[][2] = { { "fit", "states" }, { "hard", "supports" } };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *path = write_text("bank", "");
        assert_runs(
            format(FROM_TEXT " --threshold 0.01 --scorer %s --save-bank $T/bank", cases[i][0]),
            QUERIES);
        assert_contains(messages, "now holds 7 examples");
        const char *before = out;
        const hid_t file = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT),
                    set = H5Dopen2(file, cases[i][1], H5P_DEFAULT);
        assert_true(H5Dwrite(set, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                             random_floats(10000)) >= 0 &&
                    H5Dclose(set) >= 0 && H5Fclose(file) >= 0);
        assert_runs(TAG "--bank $T/bank", QUERIES);
        assert_string_not_equal(out, before);
    }
}

static void examples_can_be_added_to_a_bank(void **state)
{
    (void)state;
    write_text("more", "[Bo](pilot) flew to [Malmö](city)\n");
    assert_runs(FROM_TEXT " --examples $T/more --format text", QUERIES);
    const char *expected = out;
    assert_contains(out, "[Bo](pilot)");
    assert_runs(FROM_TEXT " --save-bank $T/bank", "");
    assert_runs(TAG "--bank $T/bank --examples $T/more --save-bank $T/bank --format text", QUERIES);
    assert_string_equal(out, expected);
    assert_runs(TAG "--bank $T/bank --format text", QUERIES);
    assert_string_equal(out, expected);
}

static void stale_encodings_are_made_again(void **state)
{
    (void)state;
    assert_runs(FROM_TEXT
                " --threshold 0.01 --layer 2 --save-bank $T/bank && $EXNER train --model " TINY
                " --train examples/news.txt --layer 2 --steps 2 --lr 0.01 --out $T/run",
                "");
    copy_tiny("cased");
    write_text("cased/tokenizer_config.json", "{\"do_lower_case\": false}");
    copy_tiny("heads");
    assert_runs("sed -i 's/heads\": 2/heads\": 4/' $T/heads/config.json", "");
    const char *cases[][2] = {
        { "--model $T/run/last.h5", "another model" },
        { "--model $T/heads", "another model" },
        { "--layer 1", "or layer" },
        { "--precision int8", "another precision" },
        { "--model $T/cased", NULL },
        { "--scorer hard", NULL },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *model = strstr(cases[i][0], "--model") ? "" : "--model " TINY;
        const char *layer = strstr(cases[i][0], "--layer") ? "" : "--layer 2";
        assert_runs(format(TAG "--examples " EXAMPLES " --threshold 0.01 %s %s %s", model, layer,
                           cases[i][0]),
                    QUERIES);
        const char *expected = out;
        assert_runs(format(TAG "--bank $T/bank %s", cases[i][0]), QUERIES);
        assert_string_equal(out, expected);
        assert_contains(out, "label");
        CHECK(cases[i][1] ? strstr(messages, cases[i][1]) != NULL : !*messages, "%s: %s",
              cases[i][0], messages);
    }
}

static void a_bank_holds_the_precision_that_auto_chose(void **state)
{
    (void)state;
    assert_runs("export EXNER_CPU=portable; " FROM_TEXT " --precision auto --save-bank $T/bank",
                "");
    assert_runs(TAG "--bank $T/bank --precision fp32", QUERIES);
    assert_string_equal(messages, "");
}

static void other_files_are_neither_read_nor_replaced(void **state)
{
    (void)state;
    write_text("notes", "[Ana](person)\n");
    const char *cases[][2] = {
        { FROM_TEXT " --save-bank $T/notes", "notes: this is not an example bank" },
        { FROM_TEXT " --save-bank $T/none/bank", "none/bank" },
        { TAG "--bank $T/notes", "--examples takes text" },
        { TAG "--bank tests/fixtures/format1.h5", "not an example bank" },
        { TAG "--bank $T/none", "cannot be read" },
        { TAG "--examples tests/fixtures/bank1.h5", "a bank goes to --bank" },
        { TAG "--bank tests/fixtures/bank1.h5 --examples " EXAMPLES,
          ":1: tests/fixtures/bank1.h5 holds this sentence already" },
        { TAG "--bank tests/fixtures/bank1.h5 --model $T/gone.h5",
          "bank1.h5, saved for layer 2 of" },
        { "head -c 3000 tests/fixtures/bank1.h5 >$T/cut; " TAG "--bank $T/cut", "cut short" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(run(cases[i][0], ""), 1);
        assert_contains(messages, cases[i][1]);
    }
    assert_int_equal(run(TAG "--bank $T/a --bank $T/b", ""), 2);
    assert_int_equal(run(FROM_TEXT " --save-bank -", ""), 2);
    assert_string_equal(read_file(temporary("notes"), NULL), "[Ana](person)\n");
}

/* A digest of all that a bank holds; 0 if it is refused. */
static uint64_t digest_of(const char *path)
{
    struct bank bank = { 0 };
    uint64_t hash = 0;
    if (bank_read(&bank, path, &err)) {
        hash = corpus_hash(bank.header.digest, &bank.examples.corpus);
        hash = hash_bytes(hash, bank.states.items, bank.states.count * sizeof(float));
        hash = hash_bytes(hash, bank.markers.items, bank.markers.count * sizeof(float));
    }
    bank_free(&bank);
    return hash;
}

/* HDF5 1.10 itself leaks an object header whose checksum fails, which the next test provokes. */
const char *__lsan_default_suppressions(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return "leak:libhdf5";
}

static void damage_is_refused_or_harmless(void **state)
{
    (void)state;
    size_t size, refused = 0;
    char *bytes = read_file("tests/fixtures/bank1.h5", &size);
    const uint64_t digest = digest_of("tests/fixtures/bank1.h5");
    assert_ok(digest);
    for (size_t at = 0; at < size; at += 97) {
        bytes[at] ^= 0x10;
        const uint64_t found = digest_of(write_bytes("damaged", bytes, size));
        CHECK(found == digest || (found == 0 && strstr(err.message, "damaged: ")), "byte %zu", at);
        refused += found == 0;
        err = (struct error){ 0 };
        bytes[at] ^= 0x10;
    }
    assert_true(refused > 50);

    const hid_t file = h5_create(temporary("later"));
    assert_true(h5_write_text(file, "format", "exner bank") &&
                h5_write_number(file, "format_version", H5T_NATIVE_INT, &(int){ 99 }));
    H5Fclose(file);
    assert_refused(digest_of(temporary("later")), "format version 99");
}

/* The episode's sentences at layer 2 of the tiny model, with both kinds of encoding. Every later
 * version must open this file as it is, and encode nothing again. */
static void format_1_opens_whole(void **state)
{
    (void)state;
    struct workbench *w = workbench_open(EXAMPLES, EXAMPLES);
    struct bank bank = { 0 };
    const struct corpus *corpus = &bank.examples.corpus;
    const struct names *types = &bank.examples.types;
    assert_ok(bank_read(&bank, "tests/fixtures/bank1.h5", &err));
    assert_true(corpus_hash(0, corpus) == corpus_hash(0, &w->pool));
    assert_string_equal(types->items[types->count - 1], w->types.items[w->types.count - 1]);
    assert_string_equal(corpus->items[2].file, EXAMPLES);
    assert_int_equal(corpus->items[2].line, w->pool.items[2].line);

    struct examples adopted = { 0 };
    struct selection saved = { 0 }, *fresh = &workbench_all(w)->examples;
    assert_ok(examples_add(&adopted, corpus, types, &err) &&
              bank_adopt(adopted.items, &bank, &w->model, &err) &&
              select_all(&saved, &adopted, LABELS_SENTENCE, &err));
    for (int markers = 0; markers < 2; markers++) {
        assert_ok(selection_encode(fresh, markers, &w->model, &w->encoder, &err));
        const size_t encoded = w->encoder.n_encoded;
        assert_ok(selection_encode(&saved, markers, &w->model, &w->encoder, &err));
        assert_int_equal(w->encoder.n_encoded, encoded);
    }
    const struct mention last = { corpus->count - 1, 0 };
    const struct encoding *plain = &saved.supports.encodings[last.sentence];
    assert_arrays_near(plain->states[0], fresh->supports.encodings[last.sentence].states[0],
                       plain->tokens.n_ids * TINY_DIM, 1e-5);
    assert_arrays_near(supports_markers(&saved.supports, last, 0, TINY_DIM),
                       supports_markers(&fresh->supports, last, 0, TINY_DIM),
                       MARKER_PARTS * TINY_DIM, 1e-5);
    selection_free(&saved);
    examples_free(&adopted);
    bank_free(&bank);
    workbench_close(w);

    assert_runs(TAG "--bank tests/fixtures/bank1.h5 --model " TINY, QUERIES);
    assert_string_equal(messages, ""); /* so the digest is still made the same way */
}

int main(void)
{
    H5dont_atexit(); /* as the program does */
    setenv("EXNER", "build/exner", 0);
    const struct CMUnitTest tests[] = {
        TEST(a_bank_tags_as_its_examples_do),
        TEST(saved_encodings_are_the_ones_used),
        TEST(examples_can_be_added_to_a_bank),
        TEST(stale_encodings_are_made_again),
        TEST(a_bank_holds_the_precision_that_auto_chose),
        TEST(other_files_are_neither_read_nor_replaced),
        TEST(damage_is_refused_or_harmless),
        TEST(format_1_opens_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
