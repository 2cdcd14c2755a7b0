/* Evaluating, auditing and training through exner.h give what the commands give. */
#include "taggers.h"

#define NEWS "examples/news.txt"

static exner_corpus *corpus_of(const char *path)
{
    exner_corpus *corpus = exner_corpus_new(&error);
    assert_done(exner_corpus_add_file(corpus, path, NULL, NULL, &error));
    return corpus;
}

/* Against the last command's record. Frees the report. */
static void assert_same_scores(exner_report *report)
{
    assert_done(report);
    const exner_score *score = exner_score_at(report, 0);
    assert_true(!score->label && score->f1 > 0);
    size_t i = 0;
    for (; (score = exner_score_at(report, i)); i++) {
        const char *key = i ? format("\"%s\": ", score->label) : "", *record = strstr(out, key);
        assert_non_null(record);
        assert_near(score->f1, number_at(record + strlen(key), "f1"), 1e-4);
        assert_near(score->precision, number_at(record + strlen(key), "precision"), 1e-4);
        assert_near(score->gold, number_at(record + strlen(key), "gold"), 0);
    }
    assert_int_equal(i, count_of(out, "\"gold\""));
    exner_report_free(report);
}

struct watch {
    size_t n_calls, cancel_at;
    exner_progress last;
};

static bool watch(void *context, const exner_progress *progress)
{
    struct watch *w = context;
    w->last = *progress;
    return ++w->n_calls != w->cancel_at;
}

static void evaluating_agrees_with_eval_and_with_tag(void **state)
{
    (void)state;
    exner_model *model = open_tiny("threads=1"); /* so that it always reports as often */
    exner_tagger *tagger = exner_tagger_new(model, SETTINGS("labels=mention", "seed=4"), &error);
    exner_corpus *news = corpus_of(NEWS), *empty = exner_corpus_new(&error);
    assert_fails_as(exner_evaluate(tagger, news, NULL, NULL, NULL, &error), EXNER_ERROR_INPUT,
                    "no example with a mark");
    assert_done(exner_add_file(tagger, NEWS, NULL, NULL, &error));
    assert_runs("$EXNER eval --json --model " TINY " --pool " NEWS " --test " NEWS
                " --labels mention --seed 4 --shots 2 --draws 3",
                "");
    struct watch w = { 0 };
    assert_same_scores(
        exner_evaluate(tagger, news, SETTINGS("shots=2", "draws=3"), watch, &w, &error));
    assert_true(w.n_calls >= 3 && w.last.loss == -1);
    for (size_t at = 1, n_calls = w.n_calls; at <= n_calls; at++) {
        w = (struct watch){ .cancel_at = at };
        assert_fails_as(
            exner_evaluate(tagger, news, SETTINGS("shots=2", "draws=3"), watch, &w, &error),
            EXNER_ERROR_CANCELLED, "cancelled");
        assert_int_equal(w.n_calls, at);
    }

    assert_runs(
        "$EXNER convert " NEWS " --to conll >$T/gold.conll && $EXNER tag --model " TINY
        " --examples " NEWS
        " --labels mention --format conll $T/gold.conll | $EXNER score --json $T/gold.conll -",
        "");
    assert_same_scores(exner_evaluate(tagger, news, NULL, NULL, NULL, &error));
    assert_fails_as(exner_evaluate(tagger, news, SETTINGS("draws=2"), NULL, NULL, &error),
                    EXNER_ERROR_SETTING, "`draws` needs `shots`");
    assert_fails(exner_evaluate(tagger, empty, NULL, NULL, NULL, &error),
                 "test: no entity is marked");
    exner_corpus_free(news);
    exner_corpus_free(empty);
    exner_tagger_free(tagger);
    exner_model_close(model);
}

static void auditing_agrees_with_audit_and_leaves_the_tagger_alone(void **state)
{
    (void)state;
    exner_model *model = open_tiny(NULL), *other = open_tiny("scorer=hard");
    exner_tagger *tagger = exner_tagger_new(model, NULL, &error),
                 *hard = tagger_with_episode(other, NULL);
    assert_fails_as(exner_audit(hard, &error), EXNER_ERROR_SETTING, "`scorer=fit`");
    assert_fails(exner_audit(tagger, &error), "no example with a mark");
    const char *lines = "";
    for (int i = 0; i < 7; i++) {
        const char *line =
            format("[Ana](%s) flew to [New Rome](where) %d", i == 4 ? "where" : "who", i);
        lines = format("%s%s\n", lines, line);
        assert_done(exner_add_marked(tagger, line, &error));
        if (i == 0)
            assert_fails(exner_audit(tagger, &error), "one example has no others");
    }
    const char *before = found_by(tagger);
    exner_report *report = exner_audit(tagger, &error);
    assert_string_equal(found_by(tagger), before);
    exner_tagger_free(tagger);

    const exner_suspect *worst = exner_suspect_at(report, 0);
    assert_true(worst->example->id == 5 && worst->marked.end == 3 && worst->margin > 0);
    assert_string_equal(
        format("%s %s %s", worst->doubt, worst->marked.label, worst->suggested.label),
        "type where who");
    assert_null(exner_suspect_at(report, 7));
    assert_runs("$EXNER audit --json --model " TINY " --examples -", lines);
    assert_same_scores(report);
    exner_tagger_free(hard);
    exner_model_close(model);
    exner_model_close(other);
}

/* The lines of a file, one at a time from memory. */
static exner_corpus *typed_corpus(const char *path)
{
    exner_corpus *corpus = exner_corpus_new(&error);
    char *text = read_file(path, NULL);
    for (const char *line; *(line = strsep(&text, "\n"));)
        assert_done(exner_corpus_add_marked(corpus, line, &error));
    assert_false(exner_corpus_add(corpus, "hi", &(exner_mark){ 0, 3, "who" }, 1, &error));
    return corpus;
}

static void training_from_memory_agrees_with_train_and_resumes(void **state)
{
    (void)state;
    exner_corpus *news = typed_corpus(NEWS), *episode = corpus_of(EPISODE);
    const exner_corpus *const train[] = { news, episode, NULL }, *const dev[] = { news, NULL };
    const char *config =
        format("config=%s",
               write_text("run.ini", "model = " TINY
                                     "\nsteps = 99\nsupports = 1\nlr = 0.01\nhead-lr = 0.03\n"));
    const char *objectives[] = { "fit", "tagger" };
    for (size_t i = 0; i < COUNT(objectives); i++) {
        assert_runs(format("rm -rf $T/a $T/b && $EXNER train $T/run.ini --steps 120 --objective %s "
                           "--train " NEWS " --train " EPISODE " --dev " NEWS " --out $T/a",
                           objectives[i]),
                    "");
        const char *settings[] = { config,
                                   "steps=120",
                                   format("objective=%s", objectives[i]),
                                   format("out=%s", temporary("b")),
                                   NULL,
                                   NULL };
        struct watch w = { .cancel_at = 3 };
        assert_fails_as(exner_train(train, dev, settings, watch, &w, &error), EXNER_ERROR_CANCELLED,
                        "saved at step 4; add `resume`");
        assert_true(w.n_calls == 3 && w.last.done == 3 && w.last.total == 120 && w.last.loss > 0);
        assert_fails_as(exner_train(train, dev, settings, NULL, NULL, &error), EXNER_ERROR_FILE,
                        "add `resume`, or give another `out`");
        settings[4] = "resume=true";
        assert_fails_as(exner_train(dev, dev, settings, NULL, NULL, &error), EXNER_ERROR_SETTING,
                        "last.h5");
        w.cancel_at = 0;
        assert_done(exner_train(train, dev, settings, watch, &w, &error));
        assert_true(w.last.done == 120 && w.last.dev_f1 >= 0);
        assert_true(same_files("a/last.h5", "b/last.h5") &&
                    same_files("a/log.jsonl", "b/log.jsonl"));
        assert_contains(read_file(temporary("b/report.html"), NULL), "</html>");
    }

    exner_model *model = exner_model_open(temporary("b/last.h5"), NULL, &error);
    exner_tagger *tagger = exner_tagger_new(model, NULL, &error);
    assert_fails(exner_evaluate(tagger, news, SETTINGS("shots=1"), NULL, NULL, &error),
                 "takes no examples");
    assert_fails(exner_tagger_save(tagger, temporary("bank"), &error), "takes no examples");
    assert_runs("$EXNER eval --json --model $T/b/last.h5 --test " NEWS, "");
    assert_same_scores(exner_evaluate(tagger, news, NULL, NULL, NULL, &error));
    exner_tagger_free(tagger);
    exner_model_close(model);

    const char *out_setting = format("out=%s", temporary("c"));
    assert_fails_as(exner_train(train, NULL, NULL, NULL, NULL, &error), EXNER_ERROR_SETTING,
                    "`out` is needed");
    assert_fails(exner_train(NULL, NULL, SETTINGS(out_setting), NULL, NULL, &error),
                 "`train` is needed");
    assert_fails_as(exner_train(train, NULL, SETTINGS(out_setting, config, "lr=1e30", "clip=0"),
                                NULL, NULL, &error),
                    EXNER_ERROR_NUMERIC, "lower `lr`");
    exner_corpus_free(news);
    exner_corpus_free(episode);
}

int main(void)
{
    setenv("EXNER", "build/exner", 0);
    const struct CMUnitTest tests[] = {
        TEST(evaluating_agrees_with_eval_and_with_tag),
        TEST(auditing_agrees_with_audit_and_leaves_the_tagger_alone),
        TEST(training_from_memory_agrees_with_train_and_resumes),
    };
    return cmocka_run_group_tests_name("measure", tests, NULL, NULL);
}
