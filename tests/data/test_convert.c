/* `convert` and `check`, and seeded properties of the readers and writers. */
#include "../fuzz/properties.h"
#include "shell.h"

enum { N_SEEDS = 150, MAX_PARTS = 12 };

#define PICK(rng, array) (array)[rng_below(rng, COUNT(array))]

static const char *const type_names[] = { "person", "error code", "a/b-c.d", "\"É\"", "O" };

/* Text with random marks, which may start or end inside a word. Each slices to its own words. */
static void add_random_text(struct corpus *corpus, struct names *types, struct rng *rng)
{
    static const char *const parts[] = { "Ana", "Malmö", "Zoe\u0308", "🍕",   "東京", "U.S.", "'s",
                                         "[",   "]",     "(",         ")",   "\\",   "\"",   "#",
                                         "-",   "3:30",  "O",         "B-x", "\033x" };
    static const char *const gaps[] = {
        " ", " ", " ", "", "", "   ", "\t", "\n", "\r\n", "\u00a0"
    };
    const char *text = "so ", *entities[MAX_PARTS];
    struct mark marks[MAX_PARTS];
    size_t n_marks = 0;
    for (size_t i = rng_below(rng, MAX_PARTS); i < MAX_PARTS; i++) {
        const size_t start = strlen(text);
        const char *part = format("%s%s%s", PICK(rng, parts), PICK(rng, gaps), PICK(rng, parts));
        text = format("%s%s%s", text, part, PICK(rng, gaps));
        if (n_marks > 0 && rng_below(rng, 2))
            continue;
        entities[n_marks] = part + (*part == '\033'); /* a control character is no word */
        marks[n_marks++] = (struct mark){ start, start + strlen(part), PICK(rng, type_names) };
    }
    assert_ok(corpus_add_text(corpus, types, text, marks, n_marks, &err));
    const struct sentence *s = &corpus->items[corpus->count - 1];
    assert_int_equal(s->n_spans, n_marks);
    for (size_t i = 0; i < n_marks; i++) {
        const size_t start = s->words[s->spans[i].first].start,
                     end = s->words[s->spans[i].end - 1].end;
        assert_string_equal(format("%.*s", (int)(end - start), s->text + start), entities[i]);
    }
}

/* Columns whose words the word rule would cut in other places. */
static void add_random_columns(struct corpus *corpus, struct names *types, struct rng *rng)
{
    static const char *const words[] = { "U.S.", "n't", "New York", "#",    "](", "[",
                                         "\\",   "--",  "🍕!",       "東京", "O" };
    const char *file = "so\tB-person\n";
    for (size_t i = rng_below(rng, MAX_PARTS); i < MAX_PARTS; i++)
        file = format("%s%s\t%s\n", file, PICK(rng, words),
                      rng_below(rng, 2)
                          ? "O"
                          : format("%c-%s", "BIES"[rng_below(rng, 4)], PICK(rng, type_names)));
    assert_ok(corpus_read(corpus, types, write_text("columns", file), AS_FOUND, 0, &err));
}

static void every_format_reads_back_and_offsets_slice(void **state)
{
    (void)state;
    static const enum input_format formats[] = { INPUT_JSONL, INPUT_CONLL, INPUT_MARKED };
    for (uint64_t seed = 0; seed < N_SEEDS; seed++) {
        struct rng rng = rng_stream(seed, RNG_DRAW, 0);
        struct corpus corpus = { 0 };
        struct names types = { 0 };
        for (size_t i = 0; i <= seed % 4; i++) {
            (rng_below(&rng, 3) ? add_random_text : add_random_columns)(&corpus, &types, &rng);
            const char *fault = check_sentence(&corpus.items[i], &types);
            CHECK(!fault, "seed %d: %s", (int)seed, fault);
        }
        for (size_t i = 0; i < COUNT(formats); i++) {
            const char *path = write_text("written", "");
            const char *fault = check_round_trip(&corpus, &types, formats[i], false, path, &err);
            CHECK(!fault, "seed %d: %s:\n%s", (int)seed, fault, read_file(path, NULL));
            assert_true(count_of(read_file(path, NULL), "so") >= corpus.count); /* none refused */
        }
        corpus_free(&corpus);
        names_free(&types);
    }
}

static void convert_keeps_the_text_or_says_what_it_lost(void **state)
{
    (void)state;
    const char *record = "{\"text\": \" Zoë:\\n[Malmö]\", \"label\": [[7, 12, \"city\"]]}";
    assert_runs("$EXNER convert - --to jsonl", record);
    assert_string_equal(out,
                        "{\"text\": \" Zoë:\\n[Malmö]\", \"entities\": [{\"start\": 7, \"end\": "
                        "12, \"text\": \"Malmö\", \"label\": \"city\", \"score\": 1.0}]}\n");
    assert_string_equal(messages, "");
    assert_runs("$EXNER convert - --to marked", record);
    assert_string_equal(out, " Zoë: \\[[Malmö](city)\\]\n");
    assert_contains(messages, "line breaks and tabs become spaces: 1");
    assert_runs("$EXNER convert - --to conll", record);
    assert_string_equal(out, "Zoë\tO\n:\tO\n[\tO\nMalmö\tB-city\n]\tO\n\n");
    assert_contains(messages, "not their spacing: 1");
    assert_runs("$EXNER convert - --to marked", "U.S. S-LOC\n");
    assert_contains(messages, "cut into other words when read again: 1");

    assert_int_equal(run("$EXNER convert - --to marked", "a O\n\nb B-geo:city\n"), 1);
    assert_contains(messages, "stdin:3: marked cannot hold this: the type 'geo:city'");
    assert_string_equal(out, "");
    assert_int_equal(run("$EXNER convert - --to conll", "[a](x O)\n"), 1);
    assert_contains(messages, "would read as several tags");
    assert_int_equal(run("$EXNER convert -", "[a](x)"), 2);
}

static void jsonl_keeps_the_words_of_columns_so_score_can_compare_them(void **state)
{
    (void)state;
    const char *gold = "U.S.\tB-LOC\ndid\tO\nn't\tO\n--\tO\n\nAna\tB-PER\n\n";
    assert_runs("$EXNER convert - --json | tee $T/jsonl | $EXNER convert - --to conll", gold);
    assert_string_equal(out, gold);
    assert_runs("sed s/PER/ORG/ $T/jsonl | $EXNER score $T/in - --json", gold);
    assert_near(number_at(out, "f1"), 50, 0);
}

static void check_counts_and_warns(void **state)
{
    (void)state;
    write_text("other", "hello\nAna saw Oslo!\n");
    assert_runs(
        "$EXNER check - $T/other --json --max-length 4",
        "[Ana](person) saw [Oslo](city) !\n[Ana](person) saw [Oslo](city)!\n"
        "[Ana](person) saw Oslo!\nwe all know [Ana](Person) and [Bo](person) and [Cy](person)\n");
    assert_contains(out, "{\"format\": \"marked\", \"sentences\": 4, \"entities\": 8, \"types\": "
                         "{\"person\": 5, \"city\": 2, \"Person\": 1}, \"warnings\": [\"");
    assert_contains(out, "fewer than 5 examples: 2 (city has 2; Person has 1)");
    assert_contains(out, "only by case: 1 (person and Person)");
    assert_contains(out, "duplicate sentences: 1 (lines 1 and 2: ");
    assert_contains(out, "conflicting labels: 1 (lines 1 and 3: ");
    assert_contains(out, "more than one type: 1 ('Ana' is person, but Person at line 4)");
    assert_contains(out, "longer than 4 words, which training splits: 1 (line 4 has 8)");
    assert_contains(out, "other: 3 (line 1 is its line 2; ");

    assert_runs("$EXNER check - --max-length 1 --model " TINY, "[Quillfeather](x)\n");
    assert_contains(out, "longer than 1 word pieces");
    assert_runs("$EXNER check - --json", "[a](x) [b](x) [c](x) [d](x) [e](x)\n");
    assert_contains(out, "\"warnings\": []");
    assert_runs("$EXNER check -",
                "{\"text\": \"ab\\u001b[2J\", \"label\": [[0, 1, \"x\\u009b\"]]}");
    assert_contains(out, "       1  x\\x9B\n");
    assert_contains(out, "warning: stdin: entities that start or end inside a word");
    assert_string_equal(messages, "");
}

static void a_resumed_run_remembers_how_its_files_are_read(void **state)
{
    (void)state;
    assert_runs("iconv -f UTF-8 -t UTF-16 examples/news.txt >$T/wide && $EXNER train --model " TINY
                " --train $T/wide --out $T/run --steps 2 --stop-after 1 --encoding UTF-16 "
                "--input-format marked && $EXNER train --out $T/run --resume",
                "");
    assert_contains(read_file(temporary("run/config.ini"), NULL),
                    "encoding = UTF-16\ninput-format = marked\n");
}

int main(void)
{
    setenv("EXNER", "build/exner", 0);
    setenv("HF_HUB_OFFLINE", "1", 1);
    const struct CMUnitTest tests[] = {
        TEST(every_format_reads_back_and_offsets_slice),
        TEST(convert_keeps_the_text_or_says_what_it_lost),
        TEST(jsonl_keeps_the_words_of_columns_so_score_can_compare_them),
        TEST(check_counts_and_warns),
        TEST(a_resumed_run_remembers_how_its_files_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
