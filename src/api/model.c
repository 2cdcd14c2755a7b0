/* exner_model: an engine, with its device. */
#include "api/library.h"
#include "engine/compute.h"

#include <stdlib.h>

struct model_settings {
    struct engine_choice choice;
    const char *bank;
};

#define FIELD(name) offsetof(struct model_settings, name)

static const struct option_spec model_options[] = {
    { "scorer", OPTION_CHOICE, FIELD(choice.scorers.items), .choices = scorer_names },
    { "bank", OPTION_TEXT, .offset = FIELD(bank) },
    { 0 },
};

static bool open_model(exner_model *model, const char *name, const char *const *pairs,
                       struct progress progress, struct error *err)
{
    struct options options = { 0 };
    struct model_settings settings = { 0 };
    struct engine_choice *choice = &settings.choice;
    struct compute compute = { 0 };
    struct bank bank = { .header.model = DEFAULT_MODEL };
    options_add(&options, compute_options, &compute);
    options_add(&options, model_options, &settings);
    options_add(&options, layer_options, choice);
    if (options_read_pairs(&options, pairs, err) && settings.bank &&
        bank_read(&bank, settings.bank, err) && !bank_suggest_settings(&bank, &options, err))
        error_prefix(err, "%s", settings.bank);
    choice->model = name ? name : bank.header.model;
    choice->scorers.count = options_given(&options, "scorer");
    choice->threads = compute.threads;
    choice->digesting = true;
    model->given = json_object();
    bank_note_settings(&model->given, &options);

    const bool ok =
        !err->failed && (model->given || error_out_of_memory(err)) &&
        (model->dev = compute_open(compute, err)) &&
        engine_open(&model->engine, choice, progress, err) &&
        engine_load(&model->engine,
                    compute_suit(compute, model->dev, model->engine.model.config.family), err);
    bank_free(&bank);
    options_free(&options);
    return ok;
}

exner_model *exner_model_open_watched(const char *name, const char *const *settings,
                                      exner_progress_fn *progress, void *context,
                                      exner_error *error)
{
    struct error err = { 0 };
    struct listener listener = { progress, context, .takes_warnings = true };
    exner_model *model = calloc(1, sizeof *model);
    if (!(model ? open_model(model, name, settings, library_progress(&listener), &err)
                : error_out_of_memory(&err))) {
        exner_model_close(model);
        model = NULL;
    }
    library_report(error, &err);
    return model;
}

exner_model *exner_model_open(const char *name, const char *const *settings, exner_error *error)
{
    return exner_model_open_watched(name, settings, NULL, NULL, error);
}

const char *exner_model_name(const exner_model *model)
{
    return model->engine.whole_name;
}

void exner_model_close(exner_model *model)
{
    if (!model)
        return;
    engine_close(&model->engine);
    compute_close(model->dev);
    json_decref(model->given);
    free(model);
}
