#include "base/options.h"

#include "base/config_file.h"
#include "base/text.h"

#include <assert.h>
#include <ctype.h>
#include <getopt.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool parse_number(double *number, const struct option_spec *spec, const char *text,
                         size_t length, struct error *err)
{
    const bool whole = spec->kind != OPTION_REAL;
    char *end;
    const locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* a host program's may want commas */
    *number = strtod_l(text, &end, plain);
    freelocale(plain);
    if (length > 0 && end == text + length && *number >= spec->min && *number <= spec->max &&
        (!whole || *number == floor(*number)))
        return true;
    return error_set(err, ERROR_SETTING, "'%.*s' will not do; give a %snumber from %.10g to %.10g",
                     (int)length, text, whole ? "whole " : "", spec->min, spec->max);
}

static void join_choices(char *text, size_t size, const struct option_spec *spec, const char *glue)
{
    size_t used = 0;
    for (size_t i = 0; spec->choices[i] && used < size; i++)
        used += (size_t)snprintf(text + used, size - used, "%s%s", i ? glue : "", spec->choices[i]);
}

/* A whole number, or the index of a choice. */
static bool parse_item(size_t *item, const struct option_spec *spec, const char *text,
                       size_t length, struct error *err)
{
    if (!spec->choices) {
        double number;
        if (!parse_number(&number, spec, text, length, err))
            return false;
        *item = (size_t)number;
        return true;
    }
    for (*item = 0; spec->choices[*item]; ++*item)
        if (strlen(spec->choices[*item]) == length && !strncmp(spec->choices[*item], text, length))
            return true;
    char choices[OPTION_CHOICES_SIZE] = "";
    join_choices(choices, sizeof choices, spec, ", ");
    return error_set(err, ERROR_SETTING, "'%.*s' is not known; choose from %s", (int)length, text,
                     choices);
}

static bool parse_list(struct option_numbers *list, const struct option_spec *spec,
                       const char *text, struct error *err)
{
    for (; list->count < OPTION_LIST_LIMIT; text++) {
        text += strspn(text, " ");
        const size_t length = strcspn(text, ",");
        if (!parse_item(&list->items[list->count++], spec, text, length, err))
            return false;
        text += length;
        if (*text == '\0')
            return true;
    }
    return error_set(err, ERROR_SETTING, "too many values; give at most %d", OPTION_LIST_LIMIT);
}

static bool parse_switch(bool *value, const char *text, struct error *err)
{
    static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1" };
    for (size_t i = 0; i < COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0) {
            *value = i % 2;
            return true;
        }
    return error_set(err, ERROR_SETTING, "'%s' will not do; give true or false", text);
}

const struct named_real *named_real_find(const struct named_real *list, const char *name)
{
    while (list && strcmp(list->name, name) != 0)
        list = list->next;
    return list;
}

static const struct named_real **named_list(const struct option_entry *entry)
{
    return (void *)((char *)entry->field - entry->spec->offset + entry->spec->named);
}

static bool is_named(const struct option_entry *entry, const char *text)
{
    return entry->spec->named && strchr(text, '=');
}

static bool add_named(struct arena *arena, const struct option_entry *entry,
                      enum option_source source, const char *text, struct error *err)
{
    const char *number = strrchr(text, '=') + 1;
    size_t start = 0, end = (size_t)(number - 1 - text);
    text_trim(text, &start, &end);
    if (start == end)
        return error_set(err, ERROR_SETTING, "'%s' has no name before its =; give one", text);
    const struct named_real **list = named_list(entry);
    struct named_real item = { arena_string(arena, text + start, end - start, err), number,
                               .is_suggested = source != FROM_FLAG, .next = *list };
    if (!item.name || !parse_number(&item.value, entry->spec, number, strlen(number), err))
        return false;
    if (!item.is_suggested || !named_real_find(*list, item.name))
        *list = arena_copy(arena, &item, 1, sizeof item, err);
    return !err->failed;
}

static bool parse_choice(const struct option_entry *entry, const char *text, struct error *err)
{
    const struct option_spec *spec = entry->spec;
    size_t *choice = entry->field;
    if (!spec->numbered)
        return parse_item(choice, spec, text, strlen(text), err);
    size_t *number = (size_t *)((char *)entry->field - spec->offset + spec->numbered);
    const char *colon = strchrnul(text, ':');
    *number = 0;
    if (!parse_item(choice, spec, text, (size_t)(colon - text), err) || !*colon)
        return !err->failed;
    if (spec->choices[*choice + 1])
        return error_set(err, ERROR_SETTING, "%s takes no number; leave out '%s'",
                         spec->choices[*choice], colon);
    double value;
    if (!parse_number(&value, spec, colon + 1, strlen(colon + 1), err))
        return false;
    *number = (size_t)value + 1;
    return true;
}

/* Keeps a pointer to `text`. A list grows with each value from one source, and another replaces it.
 */
static bool set_value(struct options *options, struct option_entry *entry,
                      enum option_source source, const char *text, struct error *err)
{
    const struct option_spec *spec = entry->spec;
    if (is_named(entry, text))
        return add_named(&options->arena, entry, source, text, err);
    if (source != entry->source && spec->kind == OPTION_FILES)
        ((struct option_files *)entry->field)->count = 0;
    if (source != entry->source && (spec->kind == OPTION_COUNTS || spec->kind == OPTION_CHOICES))
        ((struct option_numbers *)entry->field)->count = 0;
    entry->source = source;
    entry->text = text;
    if (*text == '\0')
        return error_set(err, ERROR_SETTING,
                         "the value is empty; give one, or leave the setting out");
    switch (spec->kind) {
    case OPTION_SWITCH:
        return parse_switch(entry->field, text, err);
    case OPTION_REAL:
        return parse_number(entry->field, spec, text, strlen(text), err);
    case OPTION_COUNT:
        return parse_item(entry->field, spec, text, strlen(text), err);
    case OPTION_CHOICE:
        return parse_choice(entry, text, err);
    case OPTION_COUNTS:
    case OPTION_CHOICES:
        return parse_list(entry->field, spec, text, err);
    case OPTION_TEXT:
        *(const char **)entry->field = text;
        return true;
    case OPTION_FILES:
        break;
    }
    struct option_files *files = entry->field;
    if (files->count == OPTION_LIST_LIMIT)
        return error_set(err, ERROR_SETTING, "more than %d files; join some of them",
                         OPTION_LIST_LIMIT);
    files->items[files->count++] = text;
    return true;
}

void options_add(struct options *options, const struct option_spec *table, void *target)
{
    for (const struct option_spec *spec = table; spec->name; spec++) {
        assert(options->count < COUNT(options->entries));
        struct option_entry *entry = &options->entries[options->count++];
        *entry = (struct option_entry){ spec, (char *)target + spec->offset, FROM_DEFAULT, NULL };
        struct error err = { 0 };
        if (spec->initial)
            set_value(options, entry, FROM_DEFAULT, spec->initial, &err);
        else if (spec->kind == OPTION_REAL)
            *(double *)entry->field = spec->unset;
        assert(!err.failed);
    }
}

/* The entry's index, or options->count. Case, and `_` for `-`, make no difference. */
static size_t find_entry(const struct options *options, const char *key)
{
    for (size_t i = 0; i < options->count; i++) {
        const char *name = options->entries[i].spec->name;
        size_t at = 0;
        while (name[at] && name[at] == (key[at] == '_' ? '-' : tolower((unsigned char)key[at])))
            at++;
        if (!name[at] && !key[at])
            return i;
    }
    return options->count;
}

bool options_given(const struct options *options, const char *name)
{
    const size_t i = find_entry(options, name);
    return i < options->count && options->entries[i].source != FROM_DEFAULT;
}

bool options_flagged(const struct options *options, const char *name)
{
    const size_t i = find_entry(options, name);
    return i < options->count && options->entries[i].source == FROM_FLAG;
}

bool options_switched_on(const struct options *options, const char *name)
{
    return options_flagged(options, name) &&
           *(const bool *)options->entries[find_entry(options, name)].field;
}

const char *options_text(const struct options *options, const char *name)
{
    return options_given(options, name) ? options->entries[find_entry(options, name)].text : NULL;
}

const struct named_real *options_named(const struct options *options, const char *name)
{
    const size_t i = find_entry(options, name);
    return i < options->count && options->entries[i].spec->named ? *named_list(&options->entries[i])
                                                                 : NULL;
}

bool options_require(const struct options *options, const char *name, struct error *err)
{
    return options_given(options, name) || error_set(err, ERROR_USAGE, "--%s is needed", name);
}

static bool set_copy(struct options *options, size_t i, enum option_source source,
                     const char *value, struct error *err)
{
    const char *copy = arena_string(&options->arena, value, strlen(value), err);
    return copy && set_value(options, &options->entries[i], source, copy, err);
}

bool options_suggest(struct options *options, const char *name, const char *value,
                     struct error *err)
{
    const size_t i = find_entry(options, name);
    return i == options->count ||
           (options->entries[i].source == FROM_FLAG && !is_named(&options->entries[i], value)) ||
           set_copy(options, i, FROM_CONFIG, value, err);
}

bool options_read_pairs(struct options *options, const char *const *pairs, struct error *err)
{
    for (; pairs && *pairs && !err->failed; pairs++) {
        const size_t length = strcspn(*pairs, "=");
        const char *key = arena_string(&options->arena, *pairs, length, err);
        if (key && (!(*pairs)[length] || find_entry(options, key) == options->count))
            return error_set(err, ERROR_SETTING,
                             "'%s' is no setting here; write key=value, with a key that "
                             "exner.h lists for this function",
                             *pairs);
        if (key &&
            !set_copy(options, find_entry(options, key), FROM_FLAG, *pairs + length + 1, err))
            error_prefix(err, "%s", key);
    }
    return !err->failed;
}

bool options_read_flags(struct options *options, int argc, char **argv, int *first_operand,
                        struct error *err)
{
    enum { FIRST_CODE = 256 }; /* what getopt returns for entry 0: past every short option */
    struct option flags[COUNT(options->entries) + 1] = { 0 };
    for (size_t i = 0; i < options->count; i++) {
        const struct option_spec *spec = options->entries[i].spec;
        flags[i] = (struct option){
            .name = spec->name,
            .has_arg = spec->kind == OPTION_SWITCH ? optional_argument : required_argument,
            .val = FIRST_CODE + (int)i,
        };
    }
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, ":", flags, NULL)) != -1;) {
        if (code == ':')
            return error_set(err, ERROR_SETTING, "%s needs a value", argv[optind - 1]);
        if (code < FIRST_CODE && optopt)
            return error_set(err, ERROR_SETTING, "unknown flag -%c (flags start with two dashes)",
                             optopt);
        if (code < FIRST_CODE)
            return error_set(err, ERROR_SETTING, "unknown flag %s", argv[optind - 1]);
        struct option_entry *entry = &options->entries[code - FIRST_CODE];
        /* getopt takes abbreviations, which a later flag could make ambiguous. */
        const char *typed = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];
        if (!text_starts_with(typed + 2, entry->spec->name))
            return error_set(err, ERROR_SETTING, "unknown flag %s (did you mean --%s?)", typed,
                             entry->spec->name);
        if (!set_value(options, entry, FROM_FLAG, optarg ? optarg : "true", err))
            return error_prefix(err, "--%s", entry->spec->name);
    }
    *first_operand = optind;
    return true;
}

static bool set_key(void *context, const char *key, const char *value, struct error *err)
{
    struct options *options = context;
    const size_t i = find_entry(options, key);
    if (i == options->count)
        return error_set(
            err, ERROR_SETTING,
            "unknown key; " BY_FRONT_END("--help", "`exner train --help`") " lists the keys");
    struct option_entry *entry = &options->entries[i];
    if (entry->source == FROM_FLAG)
        return true;
    if (entry->source == FROM_CONFIG && entry->spec->kind != OPTION_FILES)
        return error_set(err, ERROR_SETTING, "set twice; remove one of the lines");
    return set_copy(options, i, FROM_CONFIG, value, err);
}

bool options_read_config(struct options *options, const char *path, struct error *err)
{
    return config_file_read(path, set_key, options, err);
}

const char *option_placeholder(char choices[OPTION_CHOICES_SIZE], const struct option_spec *spec)
{
    static const char *const placeholders[] = {
        [OPTION_SWITCH] = "", [OPTION_COUNT] = "N",    [OPTION_REAL] = "X",
        [OPTION_TEXT] = "",   [OPTION_FILES] = "FILE", [OPTION_COUNTS] = "N,N",
    };
    if (!spec->choices)
        return spec->placeholder ? spec->placeholder : placeholders[spec->kind];
    join_choices(choices, OPTION_CHOICES_SIZE, spec, spec->kind == OPTION_CHOICE ? "|" : ",");
    return choices;
}

void options_write_help(FILE *out, const struct options *options)
{
    enum { HELP_COLUMN = 26 };
    for (size_t i = 0; i < options->count; i++) {
        const struct option_spec *spec = options->entries[i].spec;
        char choices[OPTION_CHOICES_SIZE];
        int width = fprintf(out, "  --%s %s", spec->name, option_placeholder(choices, spec));
        if (width >= HELP_COLUMN) {
            fputc('\n', out);
            width = 0;
        }
        fprintf(out, "%*s%s", HELP_COLUMN - width, "", spec->help);
        if (spec->initial)
            fprintf(out, " [%s]", spec->initial);
        fputc('\n', out);
    }
}

void options_write_config(FILE *out, const struct option_spec *table, const void *target)
{
    for (const struct option_spec *spec = table; spec->name; spec++) {
        const void *field = (const char *)target + spec->offset;
        const struct option_files *files = field;
        switch (spec->kind) {
        case OPTION_SWITCH:
            fprintf(out, "%s = %s\n", spec->name, *(const bool *)field ? "true" : "false");
            break;
        case OPTION_COUNT:
            fprintf(out, "%s = %zu\n", spec->name, *(const size_t *)field);
            break;
        case OPTION_REAL:
            fprintf(out, "%s = %.15g\n", spec->name, *(const double *)field);
            break;
        case OPTION_CHOICE:
            fprintf(out, "%s = %s\n", spec->name, spec->choices[*(const size_t *)field]);
            break;
        case OPTION_TEXT:
            if (*(const char *const *)field)
                config_file_write_text(out, spec->name, *(const char *const *)field);
            break;
        case OPTION_FILES:
            for (size_t i = 0; i < files->count; i++)
                config_file_write_text(out, spec->name, files->items[i]);
            break;
        case OPTION_COUNTS:
        case OPTION_CHOICES:
            assert(false); /* lists of numbers are flags only */
        }
    }
}

void options_free(struct options *options)
{
    arena_free(&options->arena);
}
