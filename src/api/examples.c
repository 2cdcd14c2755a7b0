/* A tagger's examples. Each is read on its own, so that a bad one leaves the tagger alone. */
#include "api/library.h"

#include <stdlib.h>

/* Takes over the examples. */
static exner_id admit(exner_tagger *tagger, struct dataset *examples, struct error *err,
                      exner_error *error)
{
    const exner_id id = err->failed ? 0 : tagger_add(tagger->tagger, examples, NULL, err);
    dataset_free(examples);
    library_report(error, err);
    return id;
}

exner_id exner_add_example(exner_tagger *tagger, const char *text, const exner_mark *marks,
                           size_t n_marks, exner_error *error)
{
    struct error err = { 0 };
    struct dataset example = { 0 };
    library_read_text(&example, text, marks, n_marks, &err);
    return admit(tagger, &example, &err, error);
}

exner_id exner_add_marked(exner_tagger *tagger, const char *line, exner_error *error)
{
    struct error err = { 0 };
    struct dataset example = { 0 };
    corpus_add_marked(&example.corpus, &example.types, line, &err);
    return admit(tagger, &example, &err, error);
}

exner_id exner_add_file(exner_tagger *tagger, const char *path, size_t *count, exner_error *warning,
                        exner_error *error)
{
    struct error err = { 0 };
    struct dataset examples = { 0 };
    library_read_file(&examples, path, tagger->reading, warning, &err);
    const size_t n = examples.corpus.count;
    const exner_id first = admit(tagger, &examples, &err, error);
    if (count)
        *count = first ? n : 0;
    return first;
}

exner_id exner_add_corpus(exner_tagger *tagger, const exner_corpus *corpus, size_t *count,
                          exner_error *error)
{
    struct error err = { 0 };
    exner_id first = 0;
    if (corpus)
        first = tagger_add(tagger->tagger, &corpus->dataset, NULL, &err);
    else
        error_set(&err, ERROR_SETTING, "the corpus is NULL; give one from exner_corpus_new()");
    if (count)
        *count = first ? corpus->dataset.corpus.count : 0;
    library_report(error, &err);
    return first;
}

bool exner_replace_example(exner_tagger *tagger, exner_id example, const char *text,
                           const exner_mark *marks, size_t n_marks, exner_error *error)
{
    struct error err = { 0 };
    struct dataset new = { 0 };
    if (library_read_text(&new, text, marks, n_marks, &err))
        tagger_replace(tagger->tagger, example, new.corpus.items, &new.types, &err);
    dataset_free(&new);
    return library_report(error, &err);
}

bool exner_remove_example(exner_tagger *tagger, exner_id example, exner_error *error)
{
    struct error err = { 0 };
    tagger_remove(tagger->tagger, example, &err);
    return library_report(error, &err);
}

bool exner_remove_type(exner_tagger *tagger, const char *label, exner_error *error)
{
    struct error err = { 0 };
    if (library_check_text(label, "the type", &err))
        tagger_remove_type(tagger->tagger, label, &err);
    return library_report(error, &err);
}

struct exner_examples {
    struct listing listing;
    exner_example *items;
};

exner_examples *exner_list_examples(exner_tagger *tagger, exner_error *error)
{
    struct error err = { 0 };
    exner_examples *list = calloc(1, sizeof *list);
    if (!list)
        error_out_of_memory(&err);
    else if (tagger_list(tagger->tagger, &list->listing, &err))
        list->items = library_show_examples(&list->listing, &err);
    if (library_report(error, &err))
        return list;
    exner_examples_free(list);
    return NULL;
}

const exner_example *exner_example_at(const exner_examples *examples, size_t i)
{
    return i < examples->listing.examples.corpus.count ? &examples->items[i] : NULL;
}

void exner_examples_free(exner_examples *examples)
{
    if (examples)
        dataset_free(&examples->listing.examples);
    free(examples);
}
