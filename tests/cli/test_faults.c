/* Each job runs once unharmed, and then again with its Nth allocation or write failing. It must
 * give the same results, or a clear error that loses nothing. `make sanitize` adds leaks to that.
 *
 * Most calls repeat an earlier one's call stack. FAULTS is how many of the others to try in each
 * job, by a seeded draw; or `all` for every N. */
#include "base/file.h"
#include "shell.h"

#define TRAIN                                                                                      \
    "train --model " TINY " --out $T/made --resume --steps 2 --save-every 1 "                      \
    "--ways 2 --supports 2 --queries 3 --batch 3 --dev-shots 1 "
#define WITH_TINY "--model " TINY " "

/* Each writes only to stdout and under $T/made. */
static const char *const jobs[] = {
    TRAIN "--train $T/few.txt --objective fit --dev $T/few.txt",
    TRAIN
    "--objective span --episodes 2 --supports 1 --context-share 0.5 --train examples/news.txt",
    TRAIN "--train $T/few.txt --objective neighbor",
    TRAIN "--train $T/few.txt --objective gemnet --gazetteer tests/fixtures/gazetteer.tsv --dev "
          "$T/few.txt",
    "tag " WITH_TINY "--examples $T/few.txt --labels mention --explain examples/requests.txt",
    "tag " WITH_TINY
    "--examples $T/few.txt --save-bank $T/made/bank.h5 --format html examples/requests.txt",
    "tag " WITH_TINY "--examples $T/few.txt --rules tests/fixtures/rules.tsv --threshold who=0.5 "
    "--field text --format csv $T/records",
    "tag " WITH_TINY "--examples $T/few.txt --rules tests/fixtures/rules.tsv --unit paragraph "
    "--format redact $T/few.txt",
    "tag --bank tests/fixtures/bank1.h5 " WITH_TINY "examples/requests.txt",
    "tag --model tests/fixtures/gemnet1.h5 --gazetteer $T/names.tsv --explain $T/few.txt",
    "eval " WITH_TINY "--pool $T/few.txt --test $T/few.txt --shots 1 --draws 1 --json --scorer "
    "fit,soft,vote,neighbor --save $T/made --report $T/made/page.html",
    "suggest " WITH_TINY "--examples $T/few.txt --count 3 examples/requests.txt",
    "audit " WITH_TINY "--examples $T/few.txt --json",
    "check $T/few.txt --json",
    "convert tests/fuzz/seeds/corpus/label-studio --to marked",
    "export tests/fixtures/format1.h5 $T/made/model",
};

static int run_job(const char *fault, const char *job)
{
    return run(format("%s $EXNER-faulty %s --threads 1 --quiet", fault, job), "");
}

static bool same_results(const char *expected)
{
    return strcmp(out, expected) == 0 && run("diff -r $T/good $T/made", "") == 0;
}

/* What went wrong, or NULL. */
static const char *try_fault(const char *fault, const char *job, const char *expected,
                             const char *cause)
{
    assert_runs("rm -r $T/made && mkdir $T/made", "");
    const int status = run_job(fault, job);
    if (status != 0) {
        if (status != 1 || count_of(messages, "\n") != 1 || !strstr(messages, cause))
            return format("status %d: %s", status, messages);
        if (run("find $T/made -name '*.tmp' | grep .", "") == 0)
            return format("it left %s", out);
        const char *log = temporary("made/log.jsonl");
        if (path_exists(log) &&
            count_of(read_file(log, NULL), "\n") > saved_step("made/last.h5") + 1)
            return "a checkpoint was lost";
        if (run_job("", job) != 0)
            return format("the next try failed: %s", messages);
    }
    return same_results(expected) ? NULL : "other results";
}

/* Each N of this kind in the list of calls; unless `all`, only the first of each stack. */
static struct size_list find_calls(char kind, bool all)
{
    const char *calls = read_file(temporary("calls"), NULL);
    const size_t line = strcspn(calls, "\n") + 1;
    struct size_list found = { zeros(count_of(calls, "\n"), sizeof(size_t)) };
    size_t n = 0;
    for (const char *call = calls; *call; call += line) {
        n += *call == kind;
        if (*call == kind && (all || !memmem(calls, (size_t)(call - calls), call, line)))
            found.items[found.count++] = n;
    }
    return found;
}

static void try_faults(const char *variable, char kind, const char *cause)
{
    const size_t wanted = faults_wanted(5);
    size_t n_tried = 0, n_wrong = 0;
    write_text("few.txt", read_file("tests/fixtures/episode.txt", NULL));
    write_text("names.tsv", "Oslo\tcity\nAna\tperson\n");
    write_text("records/a.csv", "Title\nid;text\n1;\"Ana\nin Oslo\"\n");
    write_text("records/b.jsonl", "{\"text\": \"Oslo\", \"more\": [1]}\n");
    for (size_t j = 0; j < COUNT(jobs); j++) {
        assert_runs("rm -rf $T/good $T/made && mkdir $T/made", "");
        CHECK(run_job("LIST_CALLS=$T/calls", jobs[j]) == 0, "%s: %s", jobs[j], messages);
        const char *expected = out;
        assert_runs("cp -r $T/made $T/good", "");
        const struct size_list calls = find_calls(kind, wanted == SIZE_MAX);
        const size_t tries = min_size(calls.count, wanted);
        CHECK(tries > 0, "nothing to fail in %s", jobs[j]);
        struct rng rng = rng_stream(1, RNG_DRAW, j);
        rng_sample(&rng, calls.items, calls.count, tries);
        for (size_t i = 0; i < tries; i++, n_tried++) {
            const char *fault = format("%s=%zu", variable, calls.items[i]);
            const char *wrong = try_fault(fault, jobs[j], expected, cause);
            if (wrong)
                print_error("%s exner %s\n    %s\n", fault, jobs[j], wrong);
            n_wrong += wrong != NULL;
        }
    }
    print_message("%zu faults tried\n", n_tried);
    assert_int_equal(n_wrong, 0);
}

static void an_allocation_fails(void **state)
{
    (void)state;
    try_faults("FAIL_ALLOCATION", 'a', "memory");
}

static void a_write_fails(void **state)
{
    (void)state;
    try_faults("FAIL_WRITE", 'w', "space");
}

static void the_disk_fills(void **state)
{
    (void)state;
    try_faults("FILL_DISK", 'w', "space");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(an_allocation_fails),
        TEST(a_write_fails),
        TEST(the_disk_fills),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
