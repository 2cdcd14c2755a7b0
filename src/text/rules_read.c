/* From a file to compiled rules. rules_match.c uses them. */
#include "text/rules.h"

#include "base/lines.h"
#include "base/text.h"
#include "data/read.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#define SHAPE "`always` or `never`, a tab, a type, a tab and a pattern"

/* The callouts let a matcher count every step. \C could end a match inside a character. */
#define COMPILE_OPTIONS                                                                            \
    (PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_AUTO_CALLOUT | PCRE2_NEVER_BACKSLASH_C)

/* Takes the next cell off a line, which it changes. */
static char *take_cell(char **rest)
{
    char *cell = *rest ? strsep(rest, "\t") : NULL;
    if (!cell)
        return NULL;
    size_t start = 0, end = strlen(cell);
    text_trim(cell, &start, &end);
    cell[end] = '\0';
    return cell + start;
}

/* As a spreadsheet saves a cell that holds a comma or a quote. */
static bool looks_quoted(const char *cell)
{
    if (*cell++ != '"')
        return false;
    while ((cell = strchr(cell, '"')) && cell[1] == '"')
        cell += 2;
    return cell && !cell[1];
}

static bool check_type(const char *type, bool always, struct error *err)
{
    if (always && strcmp(type, "*") == 0)
        return error_set(err, ERROR_INPUT, "only `never` takes the type *; name a type");
    for (const char *c = type; *c; c++)
        if ((unsigned char)*c < ' ')
            return error_set(err, ERROR_INPUT, "the type holds a control character; rename it");
    return strlen(type) <= TYPE_NAME_LIMIT ||
           error_set(err, ERROR_INPUT, "the type is longer than %d bytes; shorten it",
                     TYPE_NAME_LIMIT);
}

static pcre2_code *compile(const char *pattern, struct error *err)
{
    int problem = PCRE2_ERROR_HEAP_FAILED;
    size_t offset = 0;
    pcre2_code *code = NULL;
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    if (context && pcre2_set_newline(context, PCRE2_NEWLINE_ANYCRLF) == 0)
        code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, COMPILE_OPTIONS, &problem,
                             &offset, context);
    pcre2_compile_context_free(context);
    if (code)
        return code;
    PCRE2_UCHAR cause[256];
    pcre2_get_error_message(problem, cause, sizeof cause);
    if (problem == PCRE2_ERROR_HEAP_FAILED)
        error_out_of_memory(err);
    else if (problem == PCRE2_ERROR_PATTERN_TOO_LARGE)
        error_set(err, ERROR_INPUT, "the pattern is too large; split it into several rules");
    else
        error_set(err, ERROR_INPUT, "%s, after character %zu of the pattern; correct it", cause,
                  text_count_code_points(pattern, offset));
    return NULL;
}

/* The cells become the rule's own. */
static bool parse_rule(struct rule *rule, char *line, struct error *err)
{
    const char *kind = take_cell(&line), *type = take_cell(&line), *pattern = take_cell(&line);
    if (!type)
        return error_set(
            err, ERROR_INPUT,
            "the line has no tab; a rule is " SHAPE
            ", not parted by commas, semicolons or spaces, and a comment starts with #");
    if (looks_quoted(kind) || looks_quoted(type) || (pattern && looks_quoted(pattern)))
        return error_set(err, ERROR_INPUT,
                         "a cell is in quotes, as a spreadsheet saves it; remove them, or write "
                         "\\\" for a quote that the pattern must match");
    rule->always = strcasecmp(kind, "always") == 0;
    if (!rule->always && strcasecmp(kind, "never") != 0)
        return error_set(err, ERROR_INPUT,
                         "the line starts with '%.60s'; a rule is " SHAPE
                         ", and a title or a header starts with #",
                         kind);
    if (!*type || !pattern || !*pattern)
        return error_set(err, ERROR_INPUT, "the type or the pattern is missing; a rule is " SHAPE);
    if (line && line[strspn(line, " \t")])
        return error_set(err, ERROR_INPUT,
                         "a tab follows the pattern; remove the fourth column, or write \\t to "
                         "match a tab");
    rule->type = strcmp(type, "*") == 0 ? NULL : type;
    rule->pattern = pattern;
    struct composed composed = { 0 };
    if (check_type(type, rule->always, err) &&
        composed_set(&composed, pattern, strlen(pattern), err))
        rule->code = compile(composed.text, err);
    composed_free(&composed);
    return rule->code;
}

static bool add_line(struct rules *rules, const struct lines *lines, const char *file,
                     struct error *err)
{
    size_t start = 0, end = lines->length;
    text_trim(lines->text, &start, &end);
    if (start == end || lines->text[start] == '#')
        return true;
    struct rule rule = { .file = file, .line = lines->number };
    char *line = arena_string(&rules->arena, lines->text + start, end - start, err);
    if (!line || !list_reserve(&rules->list, rules->list.count + 1, err) ||
        !parse_rule(&rule, line, err))
        return error_prefix(err, "%s:%zu", file, rule.line);
    rules->list.items[rules->list.count++] = rule;
    return !rule.type || !rule.always ||
           names_intern(&rules->types, rule.type, strlen(rule.type), err) != NOT_FOUND;
}

bool rules_read(struct rules *rules, const char *path, const char *encoding, struct error *err)
{
    struct lines lines;
    const char *file = lines_open(&lines, path, encoding, err)
                           ? arena_string(&rules->arena, lines.name, strlen(lines.name), err)
                           : NULL;
    for (bool more = file; more;)
        more = lines_next(&lines, err) && add_line(rules, &lines, file, err);
    lines_close(&lines);
    return !err->failed;
}

void rules_free(struct rules *rules)
{
    for (size_t i = 0; i < rules->list.count; i++)
        pcre2_code_free(rules->list.items[i].code);
    free(rules->list.items);
    names_free(&rules->types);
    arena_free(&rules->arena);
}
