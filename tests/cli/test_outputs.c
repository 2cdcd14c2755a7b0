/* Where the commands write, and what they must not lose. */
#include "base/outfile.h"
#include "shell.h"

#include <sys/xattr.h>

#define EVAL                                                                                       \
    "$EXNER eval --quiet --model $T/m --pool $T/pool --test $T/t.conll --shots 1,2 --draws 2 "
#define TAG "$EXNER tag --quiet --model " TINY " "
#define SAVE_BANK TAG "--examples tests/fixtures/episode.txt --save-bank "

static void make_data(void)
{
    copy_tiny("m");
    assert_runs(
        "cp tests/fixtures/episode.txt $T/pool && $EXNER convert $T/pool --to conll >$T/t.conll",
        "");
}

/* It fails before any result, and changes no file. */
static void assert_fails_first(const char *command, const char *words)
{
    static const char *const list =
        "cd $T && find . -type f ! -name out ! -name err | sort | xargs cksum";
    assert_runs(list, "");
    const char *before = out;
    CHECK(run(command, "") == 1 && !*out, "%s: %s%s", command, out, messages);
    assert_contains(messages, words);
    assert_runs(list, "");
    assert_string_equal(out, before);
}

static void no_output_replaces_an_input(void **state)
{
    (void)state;
    make_data();
    write_text("seq.in", "to Oslo\n");
    write_text("seq.out", "O B-city\n");
    write_text("label.json", "{\"B-city\": 0}");
    write_text("hf.json", "{\"tokens\": [\"Oslo\"], \"tags\": [0]}");
    write_text("names.tsv", "Oslo\tcity\n");
    assert_runs(
        "ln -s t.conll $T/soft && ln $T/t.conll $T/hard && cp tests/fixtures/format1.h5 $T && " EVAL
        "--save $T/saved",
        "");
    static const char *const flags[] = {
        "--report $T/t.conll",
        "--report $T/m/../pool",
        "--report $T/soft",
        "--report $T/hard",
        "--report $T/m/model.safetensors",
        "--model $T/format1.h5 --report $T/format1.h5",
        "--gazetteer $T/names.tsv --report $T/names.tsv",
        "--test $T/seq.in --report $T/seq.out",
        "--test $T/hf.json --report $T/label.json",
        "--test - <$T/saved/fit-1shot-draw1.jsonl --report $T/saved/fit-1shot-draw1.jsonl",
        "--pool $T/saved/examples-2shot-draw2.jsonl --save $T/saved",
        "--test $T/saved/fit-2shot-draw2.conll --save $T/saved/",
    };
    for (size_t i = 0; i < COUNT(flags); i++)
        assert_fails_first(format(EVAL "%s", flags[i]), "would replace the input");
    assert_fails_first(TAG "--examples $T/pool --save-bank $T/soft", "is not an example bank");
    assert_fails_first(EVAL "--save $T/saved --report $T/saved/./fit-1shot-draw1.conll",
                       "--save writes this file too");
    assert_runs(SAVE_BANK "$T/b", "");
    assert_fails_first(SAVE_BANK "/dev/fd/3 3>>$T/b", "an open file that is not empty");
    assert_fails_first("$EXNER adapter $T/format1.h5 $T/soft", "exists already");
}

/* The model does not exist where the place must be checked before it is opened. */
static void a_bad_place_fails_before_the_work(void **state)
{
    (void)state;
    make_data();
    assert_runs("ln -s loop $T/loop && rm $T/m/model.safetensors", "");
    static const char *const cases[][2] = {
        { EVAL "--report $T/no/such/r.html", "no/such/r.html: cannot write (No such file" },
        { EVAL "--report $T/m", "give one inside that folder" },
        { EVAL "--report $T/loop", "loop: cannot write (Too many levels" },
        { EVAL "--save $T/pool/x", "cannot create or write this folder" },
        { EVAL "--save /proc", "/proc/examples-1shot-draw1.jsonl: cannot write" },
        { SAVE_BANK "$T/no/b.h5 --model /none", "no/b.h5: cannot write" },
        { "$EXNER adapter /none $T/no/a.h5", "no/a.h5: cannot write" },
        { "$EXNER export /none $T/pool/x", "pool/x: cannot use it" },
        { "$EXNER train --model /none --train $T/pool --out $T/pool/x/y",
          "pool/x/y: cannot create" },
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_fails_first(cases[i][0], cases[i][1]);
    const char *train =
        "$EXNER train --model " TINY " --train $T/pool --out $T/run --steps 2 --resume";
    assert_runs(format("%s --stop-after 1 && mkdir $T/run/best.h5", train), "");
    assert_fails_first(train, "best.h5' is no name for a file");
    assert_runs(EVAL "--model " TINY " --save $T/a/b --report $T/a/b/r.html", "");
}

static void what_is_no_plain_file_is_written_through(void **state)
{
    (void)state;
    make_data();
    static const char *const writers[] = { EVAL "--report", SAVE_BANK,
                                           "$EXNER adapter --base " TINY
                                           " tests/fixtures/format1.h5" };
    /* Each leaves the output in $T/got. A page shows its own name, so that is always $T/o. */
    static const char *const places[] = {
        "ln -s got $T/o && $W $T/o && test -L $T/o",
        "touch $T/got; ln -s $T/got $T/m/l; ln -s m/l $T/o; $W $T/o && test -L $T/o -a -L $T/m/l",
        "mkfifo $T/o && { cat $T/o >$T/got & $W $T/o; } && wait && test -p $T/o",
        "ln -s /dev/fd/3 $T/o && $W $T/o 3>&1 >/dev/null | cat >$T/got",
        "ln -s /dev/fd/3 $T/o && $W $T/o 3>$T/got",
    };
    assert_runs("mkdir $T/tmp", "");
    for (size_t w = 0; w < COUNT(writers); w++) {
        const char *start =
            format("export TMPDIR=$T/tmp; W=\"%s\"; rm -f $T/o $T/got $T/m/l", writers[w]);
        assert_runs(format("%s; $W $T/o && mv $T/o $T/plain", start), "");
        for (size_t i = 0; i < COUNT(places); i++) {
            assert_runs(format("%s; %s", start, places[i]), "");
            CHECK(same_files("got", "plain"), "%s: %s", writers[w], places[i]);
        }
        assert_runs(format("%s; ln -s /dev/null $T/o && $W $T/o && test -L $T/o -a -c $T/o", start),
                    "");
        assert_int_equal(run(format("%s; ln -s /dev/full $T/o && $W $T/o", start), ""), 1);
        assert_contains(messages, "/o: cannot write (No space");
    }
    assert_int_equal(count_files(temporary("tmp")), 0);
    assert_runs("{ echo before; " EVAL "--report /dev/stdout; echo after; } >$T/log; cat $T/log",
                "");
    CHECK(!strncmp(out, "before\n", 7) && strstr(out, "recall") && strstr(out, "<!") &&
              count_of(out, "</html>\nafter") == 1,
          "%s", out);
}

static void a_file_keeps_its_mode(void **state)
{
    (void)state;
    make_data();
    assert_runs("umask 027; " SAVE_BANK "$T/b && stat -c %a $T/b && chmod 600 $T/b && " SAVE_BANK
                "$T/b && "
                "stat -c %a $T/b && touch $T/r && chmod 666 $T/r && " EVAL
                "--report $T/r >/dev/null && stat -c %a $T/r",
                "");
    assert_string_equal(out, "640\n600\n666\n");

    /* A version, then a kind, rights and an id each: the owner, one user, the group, the mask,
     * others. */
    const uint32_t list[] = { 2, 0x60001, ~0u, 0x60002, 1234, 0x4, ~0u, 0x60010, ~0u, 0x20, ~0u };
    uint32_t kept[COUNT(list)] = { 0 };
    if (setxattr(temporary("b"), "system.posix_acl_access", list, sizeof list, 0) != 0)
        skip();
    assert_runs(SAVE_BANK "$T/b", "");
    getxattr(temporary("b"), "system.posix_acl_access", kept, sizeof kept);
    assert_memory_equal(kept, list, sizeof list);
}

static void two_writers_of_one_name_do_not_meet(void **state)
{
    (void)state;
    const char *path = temporary(format("d/%0255d", 1));
    struct outfile a, b;
    assert_ok(folder_create(temporary("d"), &err) && outfile_begin(&a, path, &err) &&
              outfile_begin(&b, path, &err));
    fputs("the first", a.stream);
    fputs("next", b.stream);
    assert_ok(outfile_finish(&a, &err));
    assert_string_equal(read_file(path, NULL), "the first");
    assert_ok(outfile_finish(&b, &err));
    assert_string_equal(read_file(path, NULL), "next");
    assert_int_equal(count_files(temporary("d")), 1);
}

#define ADD TAG "--bank $T/b --save-bank $T/b --examples "

static size_t count_banked(void)
{
    assert_runs("$EXNER tag --bank $T/b --save-bank $T/copy", "");
    return strtoul(strstr(messages, "holds ") + 6, NULL, 10);
}

static void an_addition_to_a_bank_is_kept_or_refused(void **state)
{
    (void)state;
    assert_runs(SAVE_BANK "$T/b && mkfifo $T/slow", "");
    const size_t before = count_banked();
    /* The first has read the bank by the time it opens its examples. */
    assert_int_equal(run(ADD "$T/slow & { " ADD
                             "$T/in; echo 'a [b](late)'; } >$T/slow </dev/null; wait $!",
                         "c [d](early)"),
                     1);
    assert_contains(messages, "/b: another writer has changed it since it was read");
    assert_runs("echo 'a [b](late)' >$T/late && " ADD "$T/late", "");
    assert_int_equal(count_banked(), before + 2);

    assert_runs("for i in 1 2 3 4 5 6 7 8; do echo \"x [$i](n)\" >$T/$i; " ADD
                "$T/$i && echo kept & done; wait",
                "");
    const size_t n_kept = count_of(out, "kept");
    assert_true(n_kept > 0 && n_kept + count_of(messages, "another writer") == 8);
    assert_int_equal(count_banked(), before + 2 + n_kept);
}

static void a_failed_write_names_its_file(void **state)
{
    (void)state;
    make_data();
    static const char *const commands[] = { "--help", "--version", "tag --help", "manual --to man",
                                            "convert examples/news.txt --json" };
    for (size_t i = 0; i < COUNT(commands); i++) {
        assert_int_equal(run(format("$EXNER %s >/dev/full", commands[i]), ""), 1);
        assert_contains(messages, "stdout: cannot write (No space");
    }
    assert_int_equal(run("ulimit -f 8; " EVAL "--test examples/news.txt --save $T/s", ""), 1);
    assert_contains(messages, "/s/fit-1shot-draw1.jsonl: cannot write (File too large");
}

static void too_many_types_are_refused_before_the_work(void **state)
{
    (void)state;
    assert_runs("seq 10000 | sed 's/.*/go to [w&](t&)/' >$T/many", "");
    assert_int_equal(run(TAG "--examples $T/many", ""), 1);
    assert_contains(messages, "10000 types in 30000 words");
    assert_runs("head -1100 $T/many >$T/some && " TAG "--examples $T/some", "go to w7");
    assert_contains(out, "\"text\": \"go to w7\"");
}

static void a_file_too_many_gets_advice_that_fits(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "score a b c",
          "'c'; give it to a command of its own, since the form is `exner score GOLD PREDICTED" },
        { "convert a --to conll b", "'b'; give it to a command of its own" },
        { "eval --test a b --pool c", "'b'; put --test before each of its files" },
        { "train --train=a b c", "'c'; put --train before each" },
        { "eval --test a --json b", "'b'; the form is `exner eval (--pool" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(run(format("$EXNER %s", cases[i][0]), ""), 2);
        assert_contains(messages, cases[i][1]);
    }
    assert_runs(TAG "--examples examples/support.txt $T/in $T/in", "hi");
    assert_int_equal(count_of(out, "\"file\""), 2);
}

int main(void)
{
    setenv("HF_HUB_OFFLINE", "1", 1);
    const struct CMUnitTest tests[] = {
        TEST(no_output_replaces_an_input),
        TEST(a_bad_place_fails_before_the_work),
        TEST(what_is_no_plain_file_is_written_through),
        TEST(a_file_keeps_its_mode),
        TEST(two_writers_of_one_name_do_not_meet),
        TEST(an_addition_to_a_bank_is_kept_or_refused),
        TEST(a_failed_write_names_its_file),
        TEST(too_many_types_are_refused_before_the_work),
        TEST(a_file_too_many_gets_advice_that_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
