/* exner_tagger: making one, its gazetteer, its bank and its pack. */
#include "api/library.h"
#include "base/text.h"
#include "engine/pack.h"

#include <stdlib.h>
#include <string.h>

static const struct option_spec explain_options[] = {
    { "explain", OPTION_SWITCH, .offset = offsetof(struct scorer_settings, explain) },
    { 0 },
};

/* A bank's settings stand in for those that are not given. `bank` may be NULL. */
static exner_tagger *new_tagger(exner_model *model, const char *const *pairs,
                                const struct bank *bank, struct error *err)
{
    struct options options = { 0 };
    struct tagger_settings settings = { .scoring.updatable = true };
    struct read_settings reading = { 0 };
    options_add(&options, scorer_options, &settings.scoring);
    options_add(&options, explain_options, &settings.scoring);
    options_add(&options, labels_options, &settings);
    options_add(&options, read_options, &reading);
    for (const char *const *pair = pairs; pair && *pair; pair++)
        if (text_starts_with(*pair, "layer="))
            error_set(err, ERROR_SETTING,
                      "--layer is a setting of the model; give it to exner_model_open()");
    if (options_read_pairs(&options, pairs, err) && bank)
        bank_suggest_settings(bank, &options, err);

    exner_tagger *tagger = err->failed ? NULL : arena_alloc(&options.arena, 1, sizeof *tagger, err);
    if (!tagger) {
        options_free(&options);
        return NULL;
    }
    *tagger = (exner_tagger){ tagger_new(&model->engine, settings, err), reading,
                              json_deep_copy(model->given), options.arena };
    bank_note_settings(&tagger->given, &options);
    if (tagger->tagger && (tagger->given || error_out_of_memory(err)))
        return tagger;
    exner_tagger_free(tagger);
    return NULL;
}

exner_tagger *exner_tagger_new(exner_model *model, const char *const *settings, exner_error *error)
{
    struct error err = { 0 };
    exner_tagger *tagger = new_tagger(model, settings, NULL, &err);
    library_report(error, &err);
    return tagger;
}

void exner_tagger_free(exner_tagger *tagger)
{
    if (!tagger)
        return;
    tagger_free(tagger->tagger);
    json_decref(tagger->given);
    arena_free(&tagger->arena);
}

bool exner_set_gazetteer(exner_tagger *tagger, const char *const *paths, size_t n_paths,
                         exner_error *error)
{
    struct error err = { 0 };
    struct option_files files = { .count = n_paths };
    size_t n_names;
    if (n_paths > OPTION_LIST_LIMIT)
        error_set(&err, ERROR_SETTING, "more than %d gazetteers; join some of them",
                  OPTION_LIST_LIMIT);
    for (size_t i = 0; i < n_paths && !err.failed; i++)
        library_check_text(files.items[i] = paths ? paths[i] : NULL, "a gazetteer's path", &err);
    if (!err.failed)
        tagger_set_gazetteer(tagger->tagger, &files, tagger->reading.encoding, &n_names, &err);
    return library_report(error, &err);
}

bool exner_set_rules(exner_tagger *tagger, const char *const *paths, size_t n_paths,
                     exner_error *error)
{
    struct error err = { 0 };
    struct rules rules = { 0 };
    for (size_t i = 0; i < n_paths && !err.failed; i++) {
        const char *path = paths ? paths[i] : NULL;
        if (library_check_text(path, "the path of the rules", &err))
            rules_read(&rules, path, tagger->reading.encoding, &err);
    }
    if (!err.failed)
        tagger_set_rules(tagger->tagger, &rules, &err);
    rules_free(&rules);
    return library_report(error, &err);
}

bool exner_tagger_save(exner_tagger *tagger, const char *path, exner_error *error)
{
    struct error err = { 0 };
    if (library_check_text(path, "the path", &err))
        tagger_save(tagger->tagger, path, tagger->given, &err);
    return library_report(error, &err);
}

static void warn_of_mismatch(exner_error *warning, const char *path, const struct bank *bank,
                             const struct engine *engine)
{
    json_t *saved = json_loads(bank->header.settings, 0, NULL);
    const char *scorer = json_string_value(json_object_get(saved, "scorer"));
    if (!scorer)
        scorer = scorer_name(&engine->model, scorer_of(&engine->model));
    const char *mismatch = bank_mismatch(bank, engine);
    if (!mismatch && strcmp(scorer, scorer_names[engine->approaches[0].kind]) != 0)
        mismatch = "another scorer";
    char message[ERROR_SIZE];
    if (mismatch) {
        snprintf(
            message, sizeof message,
            "%s was saved with %s, so its examples are encoded again, and may find other entities",
            path, mismatch);
        library_warn(warning, message);
    }
    json_decref(saved);
}

exner_tagger *exner_tagger_load(exner_model *model, const char *path, const char *const *settings,
                                exner_error *warning, exner_error *error)
{
    struct error err = { 0 };
    struct bank bank = { 0 };
    library_warn(warning, "");
    exner_tagger *tagger =
        library_check_text(path, "the path", &err) && bank_read(&bank, path, &err)
            ? new_tagger(model, settings, &bank, &err)
            : NULL;
    if (tagger && tagger_add(tagger->tagger, &bank.examples, &bank, &err)) {
        warn_of_mismatch(warning, path, &bank, &model->engine);
    } else {
        exner_tagger_free(tagger);
        tagger = NULL;
    }
    bank_free(&bank);
    library_report(error, &err);
    return tagger;
}

char *exner_tagger_pack(exner_tagger *tagger, exner_error *error)
{
    struct error err = { 0 };
    char *pack = pack_write(tagger->tagger, tagger->given, &err);
    library_report(error, &err);
    return pack;
}

void exner_pack_free(char *pack)
{
    free(pack);
}

exner_tagger *exner_tagger_unpack(exner_model *model, const char *pack, const char *const *settings,
                                  exner_error *warning, exner_error *error)
{
    struct error err = { 0 };
    struct pack read = { 0 };
    library_warn(warning, "");
    exner_tagger *tagger =
        library_check_text(pack, "the pack", &err) && pack_read(&read, pack, &err)
            ? new_tagger(model, settings, &read.bank, &err)
            : NULL;
    if (tagger && pack_fill(tagger->tagger, &read, &err)) {
        warn_of_mismatch(warning, "the tagger", &read.bank, &model->engine);
    } else {
        exner_tagger_free(tagger);
        tagger = NULL;
    }
    bank_free(&read.bank);
    library_report(error, &err);
    return tagger;
}
