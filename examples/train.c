/* Fine-tunes an encoder, measures it on types that it never trained on, and saves the examples of
 * those types as a bank, which it loads again.
 *
 *     cc train.c $(pkg-config --cflags --libs exner) -o train
 *     ./train news.txt support.txt run [MODEL]
 */
#include <exner.h>
#include <stdio.h>
#include <stdlib.h>

static exner_error error;

static void check(bool ok)
{
    if (ok)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(exner_error_kind(&error) == EXNER_ERROR_SETTING ? 2 : 1);
}

static bool show_step(void *context, const exner_progress *progress)
{
    (void)context;
    if (progress->loss >= 0)
        printf("step %.0f of %.0f: loss %.3f\n", progress->done, progress->total, progress->loss);
    return true; /* false would cancel */
}

static exner_corpus *read_corpus(const char *path)
{
    exner_corpus *corpus = exner_corpus_new(&error);
    check(corpus && exner_corpus_add_file(corpus, path, NULL, NULL, &error));
    return corpus;
}

static void train(const char *path, const char *folder, const char *start)
{
    char out[4096], model[4096];
    snprintf(out, sizeof out, "out=%s", folder);
    snprintf(model, sizeof model, "model=%s", start ? start : "");
    const char *const settings[] = { out, "steps=10", start ? model : NULL, NULL };
    exner_corpus *corpus = read_corpus(path);
    check(exner_train((const exner_corpus *[]){ corpus, NULL }, NULL, settings, show_step, NULL,
                      &error));
    exner_corpus_free(corpus);
}

/* The test set is three sentences, which the examples do not hold. */
static void evaluate(exner_tagger *tagger)
{
    exner_corpus *test = exner_corpus_new(&error);
    check(
        test &&
        exner_corpus_add_marked(test, "[Halo](game) freezes on my [Steam Deck](device)", &error) &&
        exner_corpus_add_marked(test, "I cannot play [Tetris](game) on my [Game Boy](device)",
                                &error) &&
        exner_corpus_add_marked(test, "[Doom](game) stops with error [0x111](error code)", &error));
    exner_report *report = exner_evaluate(tagger, test, NULL, NULL, NULL, &error);
    check(report);
    const exner_score *score;
    for (size_t i = 0; (score = exner_score_at(report, i)); i++)
        printf("F1 %5.1f  %s\n", score->f1, score->label ? score->label : "all types");
    exner_report_free(report);
    exner_corpus_free(test);
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fputs("usage: train CORPUS EXAMPLES FOLDER [MODEL]\n", stderr);
        return 2;
    }
    char checkpoint[4096], bank[4096];
    snprintf(checkpoint, sizeof checkpoint, "%s/last.h5", argv[3]);
    snprintf(bank, sizeof bank, "%s/examples.bank", argv[3]);
    train(argv[1], argv[3], argv[4]);

    exner_model *model = exner_model_open(checkpoint, NULL, &error);
    check(model);
    exner_tagger *tagger = exner_tagger_new(model, NULL, &error);
    check(tagger && exner_add_file(tagger, argv[2], NULL, NULL, &error));
    evaluate(tagger);
    check(exner_tagger_save(tagger, bank, &error));
    exner_tagger_free(tagger);

    printf("From %s:\n", bank);
    tagger = exner_tagger_load(model, bank, NULL, NULL, &error);
    check(tagger);
    evaluate(tagger);
    exner_tagger_free(tagger);
    exner_model_close(model);
    return 0;
}
