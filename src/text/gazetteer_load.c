/* A gazetteer's entries, from name<TAB>TYPE lines and from a corpus's own names. */
#include "base/lines.h"
#include "base/random.h"
#include "base/text.h"
#include "data/fields.h"
#include "text/gazetteer.h"

#include <stdlib.h>
#include <string.h>

#define CURE "write a name, one tab and its type on each line"
#define SWAPPED "check that the name comes first, and the type after it"

struct loader {
    struct gazetteer *gazetteer;
    const struct gazetteer_source *source;
    size_t count; /* entries, repeats too */
};

struct list_file {
    bool has_begun;
    bool type_first; /* as its heading says */
};

static bool refuse_type(const struct names *known, const char *type, size_t length,
                        struct error *err)
{
    char list[400] = "";
    for (size_t i = 0, used = 0; i < known->count && used < sizeof list; i++)
        used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "",
                                 known->items[i]);
    return error_set(err, ERROR_INPUT,
                     "the model was not trained with the gazetteer type '%.*s'; leave such lines "
                     "out, or give them one of its types: %s",
                     (int)min_size(length, 60), type, list);
}

static size_t find_type(struct loader *loader, const char *name, size_t length, struct error *err)
{
    struct names *types = &loader->gazetteer->types;
    const size_t type = names_find(types, name, length);
    if (type != NOT_FOUND)
        return type;
    if (loader->source->known_types)
        refuse_type(types, name, length, err);
    else if (types->count == GAZETTEER_TYPE_LIMIT)
        error_set(err, ERROR_INPUT, "more than %d types; " SWAPPED, GAZETTEER_TYPE_LIMIT);
    return err->failed ? NOT_FOUND : names_append(types, name, length, err);
}

/* Whether a name is among a share of all names. Each `draw` picks its own. */
static bool is_among(const struct loader *loader, const char *name, size_t length, size_t draw,
                     double share)
{
    if (share <= 0 || share >= 1)
        return share >= 1;
    struct rng rng = rng_stream(loader->source->seed, RNG_SHARE, hash_bytes(draw, name, length));
    return rng_uniform(&rng) < share;
}

/* Adds a name if it is among the share. Returns false if it has nothing that could be matched. */
static bool add_entry(struct loader *loader, const char *text, size_t length, size_t type,
                      double share, struct error *err)
{
    struct char_list *entries = &loader->gazetteer->entries;
    const size_t first = entries->count;
    if (!list_push(entries, (char)type, err) ||
        !tokenizer_normalise(loader->gazetteer->tokenizer, entries, text, 0, length, err) ||
        !list_push(entries, '\0', err))
        return false;
    if (entries->count > UINT32_MAX)
        return error_set(err, ERROR_INPUT, "the gazetteers pass 4 GiB of names; give fewer");
    const char *name = entries->items + first + 1;
    const size_t size = entries->count - first - 2;
    if (size > 0 && is_among(loader, name, size, 0, share) &&
        !is_among(loader, name, size, 1, loader->source->left_out))
        loader->count++;
    else
        entries->count = first;
    return size > 0;
}

/* Trims a field. A spreadsheet may have put it in quotes and doubled its own, which is undone. */
static struct field clean_field(char *text, size_t length)
{
    size_t start = 0, end = length, kept = 0;
    text_trim(text, &start, &end);
    text += start;
    length = end - start;
    if (length < 2 || text[0] != '"' || text[length - 1] != '"')
        return (struct field){ text, length };
    for (size_t i = 1; i + 1 < length; i++)
        if (text[i] == '"' && (i + 2 == length || text[++i] != '"'))
            return (struct field){ text, length };
    for (size_t i = 1; i + 1 < length; i += text[i] == '"' ? 2 : 1)
        text[kept++] = text[i];
    return (struct field){ text, kept };
}

static bool is_among_words(struct field field, const char *const *words)
{
    while (*words &&
           (field.length != strlen(*words) || strncasecmp(field.text, *words, field.length) != 0))
        words++;
    return *words != NULL;
}

static bool is_heading(struct field name, struct field type)
{
    static const char *const names[] = { "name",   "names", "entity", "term",
                                         "phrase", "text",  "word",   NULL };
    static const char *const types[] = {
        "type", "types", "label", "tag", "category", "class", NULL
    };
    return is_among_words(name, names) && is_among_words(type, types);
}

static bool read_line(struct loader *loader, char *line, size_t length, struct list_file *list_file,
                      struct error *err)
{
    char *tab = memchr(line, '\t', length);
    const size_t first_length = tab ? (size_t)(tab - line) : length, gap = tab ? 1 : 0;
    const struct field cells[] = { clean_field(line, first_length),
                                   clean_field(line + first_length + gap,
                                               length - first_length - gap) };
    if (cells[0].length == 0 && cells[1].length == 0)
        return true;
    if (!list_file->has_begun) {
        *list_file = (struct list_file){ true, is_heading(cells[1], cells[0]) };
        if (list_file->type_first || is_heading(cells[0], cells[1]))
            return true;
    }
    const struct field name = cells[tab && list_file->type_first],
                       type = cells[!(tab && list_file->type_first)];
    if (type.length == 0)
        return error_set(err, ERROR_INPUT, "'%.*s' has no %s; " CURE,
                         (int)min_size(name.length, 60), name.text, tab ? "type" : "tab");
    if (memchr(cells[1].text, '\t', cells[1].length))
        return error_set(err, ERROR_INPUT, "more than two columns; " CURE);
    if (memchr(line, '\r', length))
        return error_set(err, ERROR_INPUT,
                         "a CR inside the line; save the file with one kind of line end");
    if (name.length > GAZETTEER_NAME_LIMIT)
        return error_set(err, ERROR_INPUT, "the name is longer than %d bytes; " CURE,
                         GAZETTEER_NAME_LIMIT);
    const size_t number = find_type(loader, type.text, type.length, err);
    return number != NOT_FOUND &&
           (add_entry(loader, name.text, name.length, number, 1, err) ||
            error_set(err, ERROR_INPUT, "the name is empty or invisible; " CURE));
}

static bool read_file(struct loader *loader, const char *path, struct error *err)
{
    struct lines lines;
    struct list_file list_file = { 0 };
    if (lines_open(&lines, path, loader->source->encoding, err))
        while (!err->failed && lines_next(&lines, err))
            if (!read_line(loader, lines.text, lines.length, &list_file, err))
                error_prefix(err, "%s:%zu", lines.name, lines.number);
    lines_close(&lines);
    return !err->failed;
}

static bool add_gold_names(struct loader *loader, const struct sentence *sentence,
                           struct error *err)
{
    for (size_t i = 0; i < sentence->n_spans && !err->failed; i++) {
        const struct span span = sentence->spans[i];
        const char *label = loader->source->gold_types->items[span.type];
        const size_t type = find_type(loader, label, strlen(label), err);
        const size_t start = sentence->words[span.first].start;
        if (type != NOT_FOUND)
            add_entry(loader, sentence->text + start, sentence->words[span.end - 1].end - start,
                      type, loader->source->gold_share, err);
    }
    return !err->failed ||
           error_prefix(err, "%s:%zu: --gold-names", sentence->file, sentence->line);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* So that the order of the lines, and of the files, changes nothing. */
static bool sort_types(struct gazetteer *gazetteer, struct error *err)
{
    struct names sorted = { 0 };
    const char *types[GAZETTEER_TYPE_LIMIT];
    const size_t count = gazetteer->types.count;
    for (size_t i = 0; i < count; i++)
        types[i] = gazetteer->types.items[i];
    qsort((void *)types, count, sizeof *types, compare_texts);
    for (size_t i = 0; i < count; i++)
        names_append(&sorted, types[i], strlen(types[i]), err);
    if (!err->failed)
        gazetteer_renumber(gazetteer, &sorted, err);
    names_free(&sorted);
    return !err->failed;
}

bool gazetteer_load(struct gazetteer *gazetteer, const struct tokenizer *tokenizer,
                    const struct gazetteer_source *source, struct error *err)
{
    *gazetteer = (struct gazetteer){ .tokenizer = tokenizer };
    struct loader loader = { gazetteer, source, 0 };
    if (source->known_types)
        names_copy(&gazetteer->types, source->known_types, err);
    for (size_t i = 0; i < source->files->count && !err->failed; i++)
        read_file(&loader, source->files->items[i], err);
    for (size_t i = 0; source->gold_share > 0 && i < source->gold->count && !err->failed; i++)
        add_gold_names(&loader, &source->gold->items[i], err);
    if (err->failed || (!source->known_types && !sort_types(gazetteer, err)) ||
        !gazetteer_index(gazetteer, loader.count, err))
        return false;
    const bool as_written =
        !source->known_types && source->gold_share == 0 && source->left_out == 0;
    return !as_written || gazetteer->types.count <= gazetteer->n_names + 2 ||
           error_set(err, ERROR_INPUT, "%s: %zu types for %zu names; " SWAPPED,
                     source->files->items[0], gazetteer->types.count, gazetteer->n_names);
}
