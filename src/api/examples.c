/* exner_tagger: its examples and its gazetteer, and the scorer that is made from them. */
#include "api/library.h"

#include <string.h>

#define FIELD(name) offsetof(struct tagger_choice, name)

/* clang-format off */
const struct option_spec labels_options[] = {
    { "labels", OPTION_CHOICE, FIELD(labels), "sentence",
      "mention: the examples may hold unmarked entities", .choices = labels_names },
    { 0 },
};

static const struct option_spec explain_options[] = {
    { "explain", OPTION_SWITCH, .offset = FIELD(scoring.explain) },
    { 0 },
};
/* clang-format on */

exner_tagger *library_tagger(exner_model *model, struct tagger_choice choice, struct error *err)
{
    struct arena arena = { 0 };
    exner_tagger *tagger = arena_alloc(&arena, 1, sizeof *tagger, err);
    if (!tagger)
        return NULL;
    choice.scoring.layer = model->layer;
    /* Or a steady stream of tagging would keep a change waiting for ever. */
    *tagger = (exner_tagger){ model, choice, .arena = arena,
                              .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP };
    const char *encoding = choice.reading.encoding;
    if (!encoding || (tagger->choice.reading.encoding =
                          arena_string(&tagger->arena, encoding, strlen(encoding), err)))
        return tagger;
    exner_tagger_free(tagger);
    return NULL;
}

exner_tagger *exner_tagger_new(exner_model *model, const char *const *settings, exner_error *error)
{
    struct error err = { 0 };
    struct options options = { 0 };
    struct tagger_choice choice = { 0 };
    scorer_add_options(&options, &choice.scoring);
    options_add(&options, labels_options, &choice);
    options_add(&options, explain_options, &choice);
    options_add(&options, read_options, &choice.reading);
    if (options_read_pairs(&options, settings, &err) && options_given(&options, "layer"))
        error_set(&err, ERROR_SETTING,
                  "`layer` is a setting of the model; give it to exner_model_open()");
    exner_tagger *tagger = err.failed ? NULL : library_tagger(model, choice, &err);
    options_free(&options);
    library_report(error, &err);
    return tagger;
}

void exner_tagger_free(exner_tagger *tagger)
{
    if (!tagger)
        return;
    pthread_mutex_lock(&tagger->model->gpu_lock);
    scorer_free(&tagger->scorer);
    pthread_mutex_unlock(&tagger->model->gpu_lock);
    shelf_free(&tagger->shelf);
    gazetteer_free(&tagger->gazetteer);
    arena_free(&tagger->arena);
}

static void begin_change(exner_tagger *tagger)
{
    pthread_rwlock_wrlock(&tagger->lock);
}

static bool end_change(exner_tagger *tagger, const struct error *err)
{
    tagger->solved &= tagger->shelf.laid_out;
    pthread_rwlock_unlock(&tagger->lock);
    return !err->failed;
}

exner_id library_add(exner_tagger *tagger, const struct corpus *corpus, const struct names *types,
                     struct error *err)
{
    if (tagger->model->has_head)
        return error_set(err, ERROR_SETTING,
                         "%s is a trained tagger, and takes no examples; leave them out, or choose "
                         "scorer fit to use only its encoder",
                         tagger->model->model.name);
    begin_change(tagger);
    const exner_id id = shelf_add(&tagger->shelf, corpus, types, err);
    end_change(tagger, err);
    return id;
}

/* Examples are read on their own, so that a bad one leaves the tagger alone. */
struct arrival {
    struct corpus corpus;
    struct names types;
    struct error err;
};

static exner_id admit(exner_tagger *tagger, struct arrival *arrival, exner_error *error)
{
    struct error *err = &arrival->err;
    const exner_id id =
        err->failed ? 0 : library_add(tagger, &arrival->corpus, &arrival->types, err);
    corpus_free(&arrival->corpus);
    names_free(&arrival->types);
    library_report(error, err);
    return id;
}

exner_id exner_add_example(exner_tagger *tagger, const char *text, const exner_mark *marks,
                           size_t n_marks, exner_error *error)
{
    struct arrival new = { 0 };
    struct mark *ours = arena_alloc(&new.corpus.arena, n_marks, sizeof *ours, &new.err);
    for (size_t i = 0; ours && i < n_marks; i++)
        ours[i] = (struct mark){ marks[i].start, marks[i].end, marks[i].label };
    if (ours)
        corpus_add_text(&new.corpus, &new.types, text, ours, n_marks, &new.err);
    return admit(tagger, &new, error);
}

exner_id exner_add_marked(exner_tagger *tagger, const char *line, exner_error *error)
{
    struct arrival new = { 0 };
    corpus_add_marked(&new.corpus, &new.types, line, &new.err);
    return admit(tagger, &new, error);
}

static void keep_warning(void *warning, const char *message)
{
    snprintf(((exner_error *)warning)->message, sizeof(exner_error), "%s", message);
}

exner_id exner_add_file(exner_tagger *tagger, const char *path, size_t *count, exner_error *warning,
                        exner_error *error)
{
    struct arrival new = { 0 };
    struct read_settings reading = tagger->choice.reading;
    reading.warn = warning ? keep_warning : NULL;
    reading.context = warning;
    if (warning)
        keep_warning(warning, "");
    corpus_read(&new.corpus, &new.types, path, &reading, READ_PLAIN_TOO, &new.err);
    const size_t n = new.corpus.count;
    const exner_id first = admit(tagger, &new, error);
    if (count)
        *count = first ? n : 0;
    return first;
}

bool exner_remove_example(exner_tagger *tagger, exner_id example, exner_error *error)
{
    struct error err = { 0 };
    begin_change(tagger);
    shelf_remove(&tagger->shelf, example, &err);
    end_change(tagger, &err);
    return library_report(error, &err);
}

bool exner_remove_type(exner_tagger *tagger, const char *label, exner_error *error)
{
    struct error err = { 0 };
    begin_change(tagger);
    shelf_remove_type(&tagger->shelf, label, &err);
    end_change(tagger, &err);
    return library_report(error, &err);
}

/* Tagging goes on with the old one while the new one loads. */
bool library_set_gazetteer(exner_tagger *tagger, const struct option_files *files,
                           struct error *err)
{
    const exner_model *model = tagger->model;
    if (files->count > 0 && model->has_head && !head_has_gazetteer(&model->head))
        return error_set(err, ERROR_SETTING, "%s: it was trained without a gazetteer; give none",
                         model->model.name);
    if (files->count > 0 && !model->has_head && !scorer_check_gazetteer(model->scorer, err))
        return false;
    const struct gazetteer_source source = {
        .files = files,
        .encoding = tagger->choice.reading.encoding,
        .known_types = model->has_head ? &model->head.gazetteer_types : NULL,
    };
    struct gazetteer spare;
    if (gazetteer_load(&spare, &model->model.tokenizer, &source, err)) {
        begin_change(tagger);
        if (shelf_put_away(&tagger->shelf, err)) {
            const struct gazetteer old = tagger->gazetteer;
            tagger->gazetteer = spare;
            spare = old;
        }
        end_change(tagger, err);
    }
    gazetteer_free(&spare);
    return !err->failed;
}

bool exner_set_gazetteer(exner_tagger *tagger, const char *const *paths, size_t n_paths,
                         exner_error *error)
{
    struct error err = { 0 };
    struct option_files files = { .count = n_paths };
    for (size_t i = 0; i < min_size(n_paths, OPTION_LIST_LIMIT); i++)
        files.items[i] = paths[i];
    if (n_paths > OPTION_LIST_LIMIT)
        error_set(&err, ERROR_SETTING, "more than %d gazetteers; join some of them",
                  OPTION_LIST_LIMIT);
    else
        library_set_gazetteer(tagger, &files, &err);
    return library_report(error, &err);
}

static bool solve(exner_tagger *tagger, struct encoder *encoder, struct error *err)
{
    struct shelf *shelf = &tagger->shelf;
    struct bank *bank = &shelf->bank;
    const struct tagger_choice *choice = &tagger->choice;
    scorer_free(&tagger->scorer);
    if (!shelf_lay_out(shelf, &tagger->model->model, err))
        return false;
    if (shelf->types.count == 0)
        return true;
    const size_t before = encoder->n_encoded;
    bank->encoder = encoder;
    encoder->progress = choice->progress;
    if (encodings_match(bank->plain, &tagger->gazetteer, shelf->corpus.items, shelf->count,
                        &bank->arena, err) &&
        examples_all(&tagger->examples, &shelf->corpus, shelf->types.count,
                     (enum labels)choice->labels, &bank->arena, err))
        scorer_init(&tagger->scorer, tagger->model->scorer, &choice->scoring, bank,
                    &tagger->examples, err);
    encoder->progress = (struct progress){ 0 };
    bank->encoder = NULL;
    tagger->n_encoded += encoder->n_encoded - before;
    return !err->failed;
}

bool library_hold_solved(exner_tagger *tagger, struct workspace *workspace, struct error *err)
{
    if (!model_check_files(&tagger->model->model, err))
        return false;
    for (;;) {
        pthread_rwlock_rdlock(&tagger->lock);
        if (tagger->solved)
            return true;
        pthread_rwlock_unlock(&tagger->lock);
        begin_change(tagger);
        tagger->solved = tagger->solved || solve(tagger, &workspace->tagger.encoder, err);
        if (!end_change(tagger, err))
            return false;
    }
}

bool library_solve(exner_tagger *tagger, struct error *err)
{
    struct workspace *workspace = library_enter(tagger->model, err);
    if (!workspace)
        return false;
    if (library_hold_solved(tagger, workspace, err))
        pthread_rwlock_unlock(&tagger->lock);
    library_leave(tagger->model, workspace);
    return !err->failed;
}
