/* A run that is killed again and again ends as one that never was. */
#include "base/file.h"
#include "shell.h"
#include "train/settings.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define KILLS_PER_OBJECTIVE 20

static const char *command(size_t objective, const char *folder)
{
    return format(
        "exec $EXNER train --model " TINY " --objective %s --train examples/news.txt "
        "--dev examples/support.txt --dev-shots 1 --gazetteer tests/fixtures/gazetteer.tsv "
        "--steps 24 --episodes 2 --save-every 3 --lr 3e-3 --ways 2 --supports 2 "
        "--queries 4 --batch 4 --threads 1 --quiet --resume --out $T/%s",
        objective_names[objective], folder);
}

static off_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

/* Some kills come while it loads. The others wait until it has taken a step, so that however slow
 * the machine is, they fall among steps and saves. Returns whether it was still running. */
static bool kill_a_sitting(const char *line, struct rng *rng)
{
    const char *log = temporary("killed/log.jsonl");
    const pid_t child = fork();
    if (child == 0) {
        execl("/bin/sh", "sh", "-c", line, NULL);
        _exit(127);
    }
    CHECK(child > 0, "cannot fork");
    int status = 0;
    bool ended = false;
    if (rng_uniform(rng) < 0.8)
        for (off_t size = size_of(log), before = size; size <= before && !ended;) {
            usleep(200);
            before = size;
            size = size_of(log);
            ended = waitpid(child, &status, WNOHANG) == child;
        }
    if (!ended) {
        usleep((useconds_t)rng_below(rng, 40000));
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
    }
    CHECK(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL), "status %d", status);
    return status != 0;
}

/* A run that always began again would end with the same bits too. */
static void assert_little_is_lost(void)
{
    const char *log = temporary("killed/log.jsonl");
    const size_t logged = path_exists(log) ? count_of(read_file(log, NULL), "\n") : 0;
    assert_in_range(logged - saved_step("killed/last.h5"), 0, 3);
}

static void check_and_clear(size_t objective)
{
    CHECK(run("diff -r $T/whole $T/killed && rm -r $T/killed", "") == 0, "%s: %s",
          objective_names[objective], out);
}

static void a_hundred_kills_change_no_bit(void **state)
{
    (void)state;
    struct rng rng = rng_stream(1, RNG_DRAW, 0);
    for (size_t objective = 0; objective_names[objective]; objective++) {
        const char *line = command(objective, "killed");
        assert_runs(format("rm -rf $T/whole; (%s) && mv $T/killed $T/whole", line), "");
        for (size_t kills = 0; kills < KILLS_PER_OBJECTIVE;)
            if (kill_a_sitting(line, &rng)) {
                kills++;
                assert_little_is_lost();
            } else {
                check_and_clear(objective);
            }
        assert_runs(line, "");
        check_and_clear(objective);
    }
}

static void each_signal_finishes_the_step_and_saves(void **state)
{
    (void)state;
    const char *const signals[] = { "INT", "TERM", "USR1" };
    for (size_t i = 0; i < COUNT(signals); i++) {
        assert_int_equal(
            run(format("rm -rf $T/run; $EXNER train --model " TINY " --train examples/news.txt "
                       "--out $T/run --steps 100000 --save-every 0 --quiet & "
                       "until [ -s $T/run/log.jsonl ] || ! kill -0 $!; do sleep 0.02; done; "
                       "kill -%s $!; wait $!",
                       signals[i]),
                ""),
            1);
        assert_contains(messages, "add --resume to go on");
        assert_runs("$EXNER info $T/run/last.h5 --json", "");
        assert_near(number_at(out, "step"),
                    count_of(read_file(temporary("run/log.jsonl"), NULL), "\n"), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_hundred_kills_change_no_bit),
        TEST(each_signal_finishes_the_step_and_saves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
