#include "cli/tag_bank.h"

#include "base/file.h"
#include "base/json.h"
#include "report/terminal.h"

#include <stdlib.h>
#include <string.h>

/* All that changes which entities are found, the model and the precision aside. */
static const char *const kept_flags[] = { "scorer",      "labels",  "layer",
                                          "threshold",   "top-k",   "temperature",
                                          "exact-limit", "centres", "seed" };

/* clang-format off */
static const struct option_spec bank_options[] = {
    { "bank", OPTION_FILES, offsetof(struct tag_bank, from),
      .help = "examples that --save-bank wrote, ready encoded" },
    { "save-bank", OPTION_TEXT, offsetof(struct tag_bank, to),
      .help = "write the examples with their encodings, for --bank", .placeholder = "FILE" },
    { 0 },
};
/* clang-format on */

void tag_bank_add_options(struct options *options, struct tag_bank *flags)
{
    options_add(options, bank_options, flags);
}

static bool take_flags(const struct bank_header *header, struct options *options, struct error *err)
{
    json_t *saved = json_loads(header->flags, 0, NULL);
    bool ok = (saved || error_set(err, ERROR_MODEL, "its flags are damaged; save it again")) &&
              options_suggest(options, "model", header->model, err);
    for (size_t i = 0; ok && i < COUNT(kept_flags); i++) {
        const char *value = json_string_value(json_object_get(saved, kept_flags[i]));
        ok = !value || options_suggest(options, kept_flags[i], value, err);
    }
    json_decref(saved);
    return ok;
}

bool tag_bank_read(struct tag_bank *flags, struct cli *cli, struct corpus *corpus,
                   struct names *types, struct error *err)
{
    const char *path = flags->from.items[0];
    if (flags->from.count > 1)
        return error_set(err, ERROR_USAGE,
                         "give one --bank, and any further examples with --examples");
    if ((path && strcmp(path, "-") == 0) || (flags->to && strcmp(flags->to, "-") == 0))
        return error_set(err, ERROR_USAGE, "a bank cannot go through a pipe; give a file's name");
    if (flags->to && !bank_file_check_target(flags->to, err))
        return false;
    return !path || (bank_file_read(&flags->saved, corpus, types, path, err) &&
                     (take_flags(&flags->saved.header, &cli->options, err) ||
                      error_prefix(err, "%s", path)));
}

bool tag_bank_check_new(const struct tag_bank *flags, const struct corpus *corpus,
                        struct error *err)
{
    struct names banked = { 0 };
    for (size_t i = 0; i < corpus->count && !err->failed; i++) {
        const struct sentence *sentence = &corpus->items[i];
        if (i < flags->saved.sentences.count)
            names_intern(&banked, sentence->text, strlen(sentence->text), err);
        else if (names_find(&banked, sentence->text, strlen(sentence->text)) != NOT_FOUND)
            error_set(err, ERROR_INPUT,
                      "%s:%zu: %s holds this sentence already; give only new examples, or leave "
                      "out --bank",
                      sentence->file, sentence->line, flags->from.items[0]);
    }
    names_free(&banked);
    return !err->failed;
}

bool tag_bank_blame(const struct tag_bank *flags, struct error *err)
{
    const struct bank_header *header = &flags->saved.header;
    return flags->from.count > 0 &&
           error_prefix(err, "%s, saved for layer %zu of %s", flags->from.items[0], header->layer,
                        header->model);
}

bool tag_bank_lend(const struct tag_bank *flags, const struct cli *cli, struct bank *bank,
                   size_t layer, struct error *err)
{
    if (flags->from.count == 0)
        return true;
    const struct bank_header *header = &flags->saved.header;
    const bool same_encoder = header->digest == bank->model->digest && header->layer == layer;
    if (same_encoder && strcmp(header->precision, precision_names[cli->dev->precision]) == 0)
        return bank_adopt(bank, &flags->saved, err);
    if (!cli->quiet && !flags->to)
        terminal_note("note: %s was saved with %s, so its examples are encoded again; add "
                      "--save-bank to keep them",
                      flags->from.items[0],
                      same_encoder ? "another precision" : "another model or layer");
    return true;
}

bool tag_bank_save(const struct tag_bank *flags, const struct cli *cli, const struct bank *bank,
                   const struct names *types, size_t layer, struct error *err)
{
    if (!flags->to)
        return true;
    json_t *given = json_object();
    for (size_t i = 0; i < COUNT(kept_flags); i++)
        if (options_given(&cli->options, kept_flags[i]))
            json_put(&given, kept_flags[i],
                     json_string(options_text(&cli->options, kept_flags[i])));
    char *text = json_dumps(given, 0);
    char whole_path[PATH_MAX]; /* so that the bank finds its model from any folder */
    const struct bank_header header = {
        .model = realpath(bank->model->name, whole_path) ? whole_path : bank->model->name,
        .flags = text,
        .precision = precision_names[cli->dev->precision],
        .layer = layer,
        .digest = bank->model->digest,
    };
    if (!text)
        error_set(err, ERROR_MEMORY, "%s: out of memory while saving; free some and try again",
                  flags->to);
    else if (bank_file_write(flags->to, &header, bank, types, err) && !cli->quiet)
        terminal_note("%s now holds %zu examples of %zu types", flags->to, bank->corpus->count,
                      types->count);
    free(text);
    json_decref(given);
    return !err->failed;
}
