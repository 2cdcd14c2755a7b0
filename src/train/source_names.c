#include "train/source_names.h"

#include "base/lines.h"
#include "base/random.h"
#include "base/text.h"
#include "train/source.h"

#include <string.h>

/* Pairs of a type and another name for it. */
struct synonyms {
    struct names types, names; /* of equal length */
    uint64_t hash;
};

static bool is_a_type(const char *name, size_t length, const struct source *sources, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (names_find(&sources[i].types, name, length) != NOT_FOUND)
            return true;
    return false;
}

/* The next field of a line that is not blank, if there is one. */
static bool next_field(struct word *field, const struct lines *lines, size_t *at)
{
    for (*field = (struct word){ 0 }; field->start == field->end && *at < lines->length; ++*at) {
        *field = (struct word){ *at, *at + strcspn(lines->text + *at, "\t") };
        *at = field->end;
        text_trim(lines->text, &field->start, &field->end);
    }
    return field->start < field->end;
}

static bool read_line(struct synonyms *all, const struct lines *lines, const struct source *sources,
                      size_t count, struct error *err)
{
    struct word type, name;
    size_t at = 0;
    if (!next_field(&type, lines, &at) || lines->text[type.start] == '#')
        return true;
    const char *text = lines->text;
    const size_t length = type.end - type.start;
    if (!is_a_type(text + type.start, length, sources, count))
        return error_set(err, ERROR_INPUT,
                         "%s:%zu: no training corpus has the type `%.*s`; a line is a type as the "
                         "corpus writes it, and then its other names, with tabs between",
                         lines->name, lines->number, (int)min_size(length, 80), text + type.start);
    while (next_field(&name, lines, &at) && !err->failed) {
        names_append(&all->types, text + type.start, length, err);
        names_append(&all->names, text + name.start, name.end - name.start, err);
        all->hash = hash_bytes(hash_bytes(all->hash, text + type.start, length), text + name.start,
                               name.end - name.start);
    }
    return !err->failed;
}

static bool read_synonyms(struct synonyms *all, const struct source *sources, size_t count,
                          struct digests *digests, const struct train_settings *settings,
                          struct error *err)
{
    const struct option_files *files = &settings->type_names;
    for (size_t i = 0; i < files->count && !err->failed; i++) {
        struct lines lines;
        if (lines_open(&lines, files->items[i], settings->reading.encoding, err))
            while (lines_next(&lines, err) && read_line(all, &lines, sources, count, err))
                continue;
        lines_close(&lines);
        const struct digest digest = { "type-names", files->items[i], all->names.count, all->hash };
        if (err->failed || !list_push(digests, digest, err))
            return false;
    }
    return true;
}

/* Appends the names of each of the source's types in turn, and notes their rows. */
static bool list_names(struct names *list, struct source *source, const struct synonyms *synonyms,
                       struct error *err)
{
    struct source_names *names = source->names = arena_alloc(&source->arena, 1, sizeof *names, err);
    struct range *rows = arena_alloc(&source->arena, source->types.count, sizeof *rows, err);
    if (!names || !rows)
        return false;
    *names = (struct source_names){ .n_types = source->types.count, .rows = rows };
    if (source->by_context)
        source->by_context->names = names;
    for (size_t type = 0; type < names->n_types && !err->failed; type++) {
        const char *own = source->types.items[type];
        rows[type].first = (uint32_t)names_append(list, own, strlen(own), err);
        for (size_t i = 0; i < synonyms->types.count; i++)
            if (strcmp(synonyms->types.items[i], own) == 0)
                names_append(list, synonyms->names.items[i], strlen(synonyms->names.items[i]), err);
        rows[type].end = (uint32_t)list->count;
    }
    return !err->failed;
}

static bool ready_head(struct model *model, const struct names *list, struct error *err)
{
    struct name_head *head = &model->name_head;
    const struct bert *bert = &model->bert;
    return (head->dim > 0 ||
            (name_head_init(head, bert->dev, bert->config.dim, bert->config.n_layers, err) &&
             name_head_start(model, list, err))) &&
           params_start_training(&head->params, err);
}

bool source_names_load(struct source *sources, size_t count, struct model *model,
                       struct digests *digests, const struct train_settings *settings,
                       struct error *err)
{
    struct synonyms synonyms = { 0 };
    struct names list = { 0 };
    read_synonyms(&synonyms, sources, count, digests, settings, err);
    for (size_t i = 0; i < count && !err->failed; i++)
        list_names(&list, &sources[i], &synonyms, err);
    float *keys = err->failed ? NULL
                              : arena_alloc(&sources->arena, list.count * (model->config.dim + 1),
                                            sizeof *keys, err);
    if (keys && ready_head(model, &list, err) &&
        name_head_keys(keys, model, list.items, list.count, err))
        for (size_t i = 0; i < count; i++)
            sources[i].names->keys = keys;
    names_free(&list);
    names_free(&synonyms.types);
    names_free(&synonyms.names);
    return !err->failed;
}
