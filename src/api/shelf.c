#include "api/shelf.h"

#include "data/read.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void end_layout(struct shelf *shelf)
{
    bank_free(&shelf->bank);
    corpus_free(&shelf->corpus);
    names_free(&shelf->types);
    shelf->laid_out = false;
}

static void keep_encoding(struct shelved *item, const struct bank *bank, size_t index,
                          struct error *err)
{
    const struct encoding *plain = &bank->plain[index];
    const size_t dim = bank->model->config.dim;
    if (!item->states && plain->states[0])
        item->states = arena_copy(&item->arena, plain->states[0], plain->tokens.n_ids * dim,
                                  sizeof(float), err);
    if (item->supports || !bank->supports[index])
        return;
    float **supports = arena_alloc(&item->arena, item->sentence.n_words, sizeof *supports, err);
    for (size_t word = 0; supports && word < item->sentence.n_words; word++)
        if (bank->supports[index][word])
            supports[word] = arena_copy(&item->arena, bank->supports[index][word],
                                        SUPPORT_PARTS * dim, sizeof(float), err);
    item->supports = err->failed ? NULL : supports;
}

bool shelf_put_away(struct shelf *shelf, struct error *err)
{
    for (size_t i = 0; shelf->laid_out && i < shelf->count && !err->failed; i++)
        keep_encoding(&shelf->items[i], &shelf->bank, i, err);
    if (!err->failed)
        end_layout(shelf);
    return !err->failed;
}

static void add_item(struct shelf *shelf, const struct sentence *from, const struct names *types,
                     struct error *err)
{
    struct shelved *item = &shelf->items[shelf->count++];
    struct arena *arena = &item->arena;
    *item = (struct shelved){ .sentence = *from };
    item->sentence.text = arena_string(arena, from->text, strlen(from->text), err);
    item->sentence.words = arena_copy(arena, from->words, from->n_words, sizeof *from->words, err);
    item->spans = arena_copy(arena, from->spans, from->n_spans, sizeof *from->spans, err);
    item->sentence.spans = item->spans;
    for (size_t i = 0; i < from->n_spans && !err->failed; i++) {
        const char *label = types->items[from->spans[i].type];
        item->spans[i].type = names_intern(&shelf->labels, label, strlen(label), err);
    }
    const size_t file =
        from->file ? names_intern(&shelf->files, from->file, strlen(from->file), err) : NOT_FOUND;
    item->sentence.file = file == NOT_FOUND ? NULL : shelf->files.items[file];
}

exner_id shelf_add(struct shelf *shelf, const struct corpus *corpus, const struct names *types,
                   struct error *err)
{
    const size_t before = shelf->count;
    if (!shelf_put_away(shelf, err) || !list_reserve(shelf, before + corpus->count, err))
        return 0;
    for (size_t i = 0; i < corpus->count && !err->failed; i++)
        add_item(shelf, &corpus->items[i], types, err);
    while (err->failed && shelf->count > before)
        arena_free(&shelf->items[--shelf->count].arena);
    const exner_id first = shelf->last_id + 1;
    for (size_t i = before; i < shelf->count; i++)
        shelf->items[i].id = ++shelf->last_id;
    return err->failed ? 0 : first;
}

bool shelf_remove(struct shelf *shelf, exner_id id, struct error *err)
{
    size_t at = 0;
    while (at < shelf->count && shelf->items[at].id != id)
        at++;
    if (at == shelf->count)
        return error_set(err, ERROR_NOT_FOUND,
                         "no example has the id %" PRIu64 "; give one that was added to this "
                         "tagger, and not yet removed",
                         id);
    if (!shelf_put_away(shelf, err))
        return false;
    arena_free(&shelf->items[at].arena);
    memmove(shelf->items + at, shelf->items + at + 1, (--shelf->count - at) * sizeof *shelf->items);
    return true;
}

bool shelf_remove_type(struct shelf *shelf, const char *label, struct error *err)
{
    const size_t type = names_find(&shelf->labels, label, strlen(label));
    size_t removed = 0;
    if (!shelf_put_away(shelf, err))
        return false;
    for (struct shelved *item = shelf->items; item < shelf->items + shelf->count; item++) {
        size_t kept = 0;
        for (size_t i = 0; i < item->sentence.n_spans; i++)
            if (item->spans[i].type != type)
                item->spans[kept++] = item->spans[i];
        removed += item->sentence.n_spans - kept;
        item->sentence.n_spans = kept;
    }
    return removed > 0 ||
           error_set(err, ERROR_NOT_FOUND,
                     "no example has the type '%.256s'; check its spelling and case", label);
}

static void lay_out_sentence(struct shelf *shelf, struct sentence sentence, struct error *err)
{
    struct span *spans =
        arena_copy(&shelf->corpus.arena, sentence.spans, sentence.n_spans, sizeof *spans, err);
    for (size_t i = 0; i < sentence.n_spans && !err->failed; i++) {
        const char *label = shelf->labels.items[spans[i].type];
        spans[i].type = names_intern(&shelf->types, label, strlen(label), err);
    }
    sentence.spans = spans;
    if (list_push(&shelf->corpus, sentence, err) && shelf->types.count > TYPE_LIMIT)
        error_set(err, ERROR_INPUT, "the examples have more than %d types; remove some",
                  TYPE_LIMIT);
}

bool shelf_lay_out(struct shelf *shelf, const struct model *model, struct error *err)
{
    if (shelf->laid_out)
        return true;
    for (size_t i = 0; i < shelf->count && !err->failed; i++)
        lay_out_sentence(shelf, shelf->items[i].sentence, err);
    if (err->failed || !bank_init(&shelf->bank, model, NULL, &shelf->corpus, err)) {
        end_layout(shelf);
        return false;
    }
    for (size_t i = 0; i < shelf->count; i++) {
        shelf->bank.plain[i].states[0] = shelf->items[i].states;
        shelf->bank.supports[i] = shelf->items[i].supports;
    }
    return shelf->laid_out = true;
}

void shelf_free(struct shelf *shelf)
{
    end_layout(shelf);
    for (size_t i = 0; i < shelf->count; i++)
        arena_free(&shelf->items[i].arena);
    free(shelf->items);
    names_free(&shelf->labels);
    names_free(&shelf->files);
}
