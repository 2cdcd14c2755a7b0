/* exner_corpus: labelled sentences to train or to test on. */
#include "api/library.h"

#include <stdlib.h>

#define IN_MEMORY "corpus" /* in place of a file's name */

exner_corpus *exner_corpus_new(exner_error *error)
{
    struct error err = { 0 };
    exner_corpus *corpus = calloc(1, sizeof *corpus);
    if (!corpus)
        error_out_of_memory(&err);
    library_report(error, &err);
    return corpus;
}

void exner_corpus_free(exner_corpus *corpus)
{
    if (corpus)
        dataset_free(&corpus->dataset);
    free(corpus);
}

/* Takes over the sentences. A message names one from memory by its place in the corpus. */
static bool admit(exner_corpus *corpus, struct dataset *new, struct error *err, exner_error *error)
{
    struct sentence *first = new->corpus.count > 0 ? new->corpus.items : NULL;
    if (first && !first->file) {
        first->file = IN_MEMORY;
        first->line = corpus->dataset.corpus.count + 1;
    }
    if (!err->failed)
        dataset_append(&corpus->dataset, new, err);
    dataset_free(new);
    return library_report(error, err);
}

bool exner_corpus_add(exner_corpus *corpus, const char *text, const exner_mark *marks,
                      size_t n_marks, exner_error *error)
{
    struct error err = { 0 };
    struct dataset new = { 0 };
    library_read_text(&new, text, marks, n_marks, &err);
    return admit(corpus, &new, &err, error);
}

bool exner_corpus_add_marked(exner_corpus *corpus, const char *line, exner_error *error)
{
    struct error err = { 0 };
    struct dataset new = { 0 };
    corpus_add_marked(&new.corpus, &new.types, line, &err);
    return admit(corpus, &new, &err, error);
}

bool exner_corpus_add_file(exner_corpus *corpus, const char *path, const char *const *settings,
                           exner_error *warning, exner_error *error)
{
    struct error err = { 0 };
    struct options options = { 0 };
    struct read_settings reading = { 0 };
    struct dataset new = { 0 };
    options_add(&options, read_options, &reading);
    if (options_read_pairs(&options, settings, &err))
        library_read_file(&new, path, reading, warning, &err);
    options_free(&options);
    return admit(corpus, &new, &err, error);
}

bool exner_corpus_add_records(exner_corpus *corpus, const char *json, const char *const *tag_names,
                              const char *const *settings, exner_error *warning, exner_error *error)
{
    struct error err = { 0 };
    struct options options = { 0 };
    struct read_settings reading = { 0 };
    struct dataset new = { 0 };
    library_catch_warning(&reading, warning);
    options_add(&options, read_options, &reading);
    if (options_read_pairs(&options, settings, &err) && library_check_text(json, "the JSON", &err))
        corpus_read_records(&new.corpus, &new.types, IN_MEMORY, json, tag_names, &reading, &err);
    options_free(&options);
    return admit(corpus, &new, &err, error);
}
