/* Training under mpirun. $EXNER is a build with MPI. */
#include "base/file.h"
#include "shell.h"
#include "train/settings.h"

/* A job that hangs fails with status 124. */
#define MPIRUN "timeout 120 mpirun --quiet --oversubscribe --allow-run-as-root "
#define TRAIN                                                                                      \
    "$EXNER train --model " TINY " --train examples/news.txt --gazetteer "                         \
    "tests/fixtures/gazetteer.tsv --steps 20 --lr 3e-3 --ways 2 --supports 2 --queries 4 "         \
    "--batch 4 --threads 1 --quiet "
#define ENDLESS TRAIN "--episodes 2 --steps 1000000 --save-every 0 --out $T/run "
/* Starts that, and waits for a step. Each rank leaves its process id in $T/pidRANK. */
#define START_ENDLESS                                                                              \
    MPIRUN "-n 2 sh -c 'echo $$ >$T/pid$OMPI_COMM_WORLD_RANK; exec " ENDLESS "' & "                \
           "until [ -s $T/run/log.jsonl ] || ! kill -0 $!; do sleep 0.02; done; "

static void assert_same_steps(const char *folder, const char *other)
{
    const char *a = read_file(temporary(format("%s/log.jsonl", folder)), NULL),
               *b = read_file(temporary(format("%s/log.jsonl", other)), NULL);
    assert_true(count_of(a, "\n") == 20 && count_of(b, "\n") == 20);
    for (; *a; a = strchr(a, '\n') + 1, b = strchr(b, '\n') + 1) {
        assert_near(number_at(a, "loss"), number_at(b, "loss"), 1e-4);
        assert_near(number_at(a, "grad_norm") / number_at(b, "grad_norm"), 1, 1e-3);
        assert_near(number_at(a, "tokens"), number_at(b, "tokens"), 0);
    }
}

static void two_ranks_match_one_process(void **state)
{
    (void)state;
    for (size_t i = 0; objective_names[i]; i++) {
        const char *train = format(TRAIN "--episodes 3 --json --objective %s %s",
                                   objective_names[i], i == OBJECTIVE_SPAN ? "--freeze-words" : "");
        assert_runs(format("rm -rf $T/one $T/two; %s --out $T/one", train), "");
        assert_runs(format(MPIRUN "-n 2 %s --out $T/two", train), "");
        assert_int_equal(count_of(out, "checkpoint"), 1);
        assert_near(number_at(read_file(temporary("two/run.json"), NULL), "ranks"), 2, 0);
        assert_same_steps("one", "two");
    }
}

static void a_run_resumes_on_other_ranks_and_a_spare_one_waits(void **state)
{
    (void)state;
#define RUN TRAIN "--objective gemnet --episodes 2 --dev examples/news.txt --save-every 4 --resume "
    assert_runs(RUN "--out $T/whole", "");
    assert_runs(MPIRUN "-n 2 " RUN "--out $T/parts --stop-after 5", "");
    assert_runs(RUN "--out $T/parts --stop-after 11", "");
    assert_runs(MPIRUN "-n 3 " RUN "--out $T/parts --quiet=false", "");
    assert_int_equal(count_of(messages, "3 ranks share --episodes 2"), 1);
    assert_same_steps("whole", "parts");
}

static void a_signal_to_one_rank_saves_the_run(void **state)
{
    (void)state;
    assert_int_equal(run(START_ENDLESS "kill $(cat $T/pid1); wait $!", ""), 1);
    assert_int_equal(count_of(messages, "add --resume to go on"), 1);
    assert_runs("$EXNER info $T/run/last.h5 --json", "");
    assert_near(number_at(out, "step"), count_of(read_file(temporary("run/log.jsonl"), NULL), "\n"),
                0);
}

static void a_killed_rank_ends_the_job(void **state)
{
    (void)state;
    assert_int_equal(run(START_ENDLESS "kill -KILL $(cat $T/pid1); wait $!", ""), 128 + 9);
}

static void a_failed_rank_ends_the_job_with_its_message(void **state)
{
    (void)state;
    /* What the first and the second rank have besides, and the message. */
    static const char *const cases[][3] = {
        { "", "--dev absent.txt", "exner: rank 1: absent.txt" },
        { "", "absent.ini", "exner: rank 1: absent.ini" },
        { "--model ./absent", "", "exner: ./absent" },
        { "", "--seed 2", "are not those of rank 0" },
        { "--lr 1e30", "--lr 1e30", "is not finite" },
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(run(format("rm -rf $T/run; " MPIRUN "-n 1 " ENDLESS
                                    "--steps 9 %s : -n 1 " ENDLESS "--steps 9 %s",
                                    cases[i][0], cases[i][1]),
                             ""),
                         1);
        assert_contains(messages, cases[i][2]);
        assert_int_equal(count_of(messages, "exner: "), 1);
    }
    /* The writer fails in the middle of the run: its first best.h5 is larger than it may write. */
    assert_int_equal(run("rm -rf $T/run; " TRAIN
                         "--dev examples/news.txt --out $T/run --stop-after 1 && " MPIRUN
                         "-n 2 sh -c '"
                         "trap \"\" XFSZ; ulimit -f 64; exec " TRAIN "--out $T/run --resume'",
                         ""),
                     1);
    assert_contains(messages, "best.h5: cannot write");
}

static void tasks_that_slurm_did_not_join_are_refused(void **state)
{
    (void)state;
    assert_int_equal(run("SLURM_STEP_NUM_TASKS=8 " TRAIN "--out $T/run", ""), 1);
    assert_contains(messages, "--mpi=pmix");
    assert_false(path_exists(temporary("run")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(two_ranks_match_one_process),
        TEST(a_run_resumes_on_other_ranks_and_a_spare_one_waits),
        TEST(a_signal_to_one_rank_saves_the_run),
        TEST(a_killed_rank_ends_the_job),
        TEST(tasks_that_slurm_did_not_join_are_refused),
        TEST(a_failed_rank_ends_the_job_with_its_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
