/* Warnings that a score is too high, because the test is not new to the model or the examples. */
#include "base/file.h"
#include "data/read.h"
#include "engine/advice.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

/* Short sentences such as "Results :" recur in any corpus. */
#define LEAKED_SHARE 0.2

/* A recipe has a line such as `digest of train 2 = 00c0ffee00c0ffee` for each file. */
static bool trained_on(const char *recipe, uint64_t digest)
{
    char value[24];
    const size_t length = (size_t)snprintf(value, sizeof value, "= %016" PRIx64, digest);
    for (const char *line = recipe; (line = strstr(line, "\ndigest of train ")); line++)
        if (strncmp(line + strcspn(line, "="), value, length) == 0)
            return true;
    return false;
}

bool advise_on_scoring(const struct model *model, const struct corpus *corpus,
                       const struct names *types, struct adviser adviser)
{
    const char *recipe = model->checkpoint.header.recipe;
    bool any = false;
    for (size_t first = 0, end; recipe && first < corpus->count; first = end)
        if (trained_on(recipe, corpus_file_digest(corpus, first, &end, types))) {
            any = true;
            advise(adviser,
                   "%s: %s was trained on this file, so its F1 here is too high; score sentences "
                   "that it has not seen, or give the model that it started from",
                   corpus->items[first].file, model->name);
        }
    return any;
}

/* A folder may hold other things too, and no model was trained on what cannot be read. */
static bool trained_on_file(const char *recipe, const char *path, struct error *err)
{
    struct dataset data = { 0 };
    struct error reading = { 0 };
    size_t end;
    const bool found =
        corpus_read(&data.corpus, &data.types, path, &(struct read_settings){ 0 }, 0, &reading) &&
        trained_on(recipe, corpus_file_digest(&data.corpus, 0, &end, &data.types));
    if (reading.kind == ERROR_MEMORY)
        error_merge(err, &reading);
    dataset_free(&data);
    return found;
}

bool advise_on_corpus(const struct model *model, const char *path, struct adviser adviser,
                      struct error *err)
{
    const char *recipe = model->checkpoint.header.recipe;
    struct text_list files = { 0 };
    struct arena arena = { 0 };
    char copy[PATH_MAX];
    bool found = path_format(copy, err, "%s", path) && built_in_find(model->name) &&
                 built_in_trained_on(basename(copy));
    if (recipe && path_is_folder(path))
        folder_list(&files, path, &arena, err);
    else if (recipe && path_exists(path))
        list_push(&files, path, err);
    else if (recipe && !built_in_find(model->name))
        advise(adviser, "%s is not there, so it is not known whether %s was trained on it", path,
               model->name);
    for (size_t i = 0; i < files.count && !found && !err->failed; i++)
        found = trained_on_file(recipe, files.items[i], err);
    if (found)
        advise(adviser,
               "%s: %s was trained on this corpus, so the test is not of a new domain; say so "
               "beside its F1, or give the model that it started from",
               path, model->name);
    free(files.items);
    arena_free(&arena);
    return found;
}

void advise_on_types(const struct corpus *test, const struct names *types, size_t n_known,
                     const char *source, struct adviser adviser)
{
    size_t missed = 0, example = 0;
    for (const struct sentence *s = test->items; s < test->items + test->count; s++)
        for (size_t i = 0; i < s->n_spans; i++)
            if (s->spans[i].type >= n_known) {
                missed++;
                example = s->spans[i].type;
            }
    if (missed > 0)
        advise(adviser, "%zu of %zu test entities have a type that the %s lacks, such as '%s'",
               missed, corpus_count_spans(test), source, types->items[example]);
}

void advise_on_leaks(const struct corpus *supports, const struct corpus *test,
                     struct adviser adviser, struct error *err)
{
    struct names texts = { 0 };
    size_t n_leaked = 0;
    for (size_t i = 0; i < test->count && !err->failed; i++)
        names_intern(&texts, test->items[i].text, strlen(test->items[i].text), err);
    for (const struct sentence *s = supports->items; s < supports->items + supports->count; s++)
        n_leaked += names_find(&texts, s->text, strlen(s->text)) != NOT_FOUND;
    if ((double)n_leaked > LEAKED_SHARE * (double)supports->count)
        advise(adviser,
               "%s: it holds %zu of the %zu supports, so F1 is too high; test on a part of the "
               "corpus that they were not drawn from",
               test->items->file, n_leaked, supports->count);
    names_free(&texts);
}
