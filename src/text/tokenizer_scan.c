/* jansson would take ten times as long as the rest of a start to build a tree of 250,000 pieces. So
 * the two long lists are scanned here, and it reads all else, escapes included. */
#include "text/tokenizer_scan.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct scanner {
    struct tokenizer *tokenizer;
    const char *name, *text, *at, *end;
    char *room; /* for strings, none of which is longer there than in the text */
    struct error *err;
};

static bool refuse(const struct scanner *s, const char *problem)
{
    size_t line = 1;
    for (const char *at = s->text; at < s->at; at++)
        line += *at == '\n';
    return error_set(s->err, ERROR_MODEL, "%s:%zu: %s; restore the file, as a JSON object in UTF-8",
                     s->name, line, s->at < s->end ? problem : "it is cut short");
}

static char peek(struct scanner *s)
{
    while (*s->at == ' ' || *s->at == '\n' || *s->at == '\r' || *s->at == '\t')
        s->at++;
    return *s->at;
}

static bool expect(struct scanner *s, char mark)
{
    char problem[] = "'?' expected";
    if (peek(s) == mark)
        return ++s->at;
    problem[1] = mark;
    return refuse(s, problem);
}

/* For the items of a list or an object: whether one more follows those that were read. */
static bool has_item(struct scanner *s, size_t n_read, const char *brackets)
{
    if (s->err->failed || (n_read == 0 && !expect(s, brackets[0])))
        return false;
    if (peek(s) != brackets[1])
        return n_read == 0 || expect(s, ',');
    s->at++;
    return false;
}

static json_t *take_any(struct scanner *s)
{
    json_error_t problem;
    json_t *json = json_loadb(s->at, (size_t)(s->end - s->at),
                              JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &problem);
    s->at += min_size((size_t)problem.position, (size_t)(s->end - s->at));
    if (!json)
        refuse(s, problem.text);
    return json;
}

static char *keep(struct scanner *s, const char *bytes, size_t length)
{
    char *copy = memcpy(s->room, bytes, length);
    s->room += length + 1;
    return copy;
}

static char *take_string(struct scanner *s)
{
    if (!expect(s, '"'))
        return NULL;
    const char *start = s->at, *end = start;
    while (*end != '"' && *end != '\\' && *end)
        end++;
    const size_t length = (size_t)(end - start);
    if (*end == '"' && text_valid_length(start, length) == length) {
        s->at = end + 1;
        return keep(s, start, length);
    }
    s->at--;
    json_t *json = take_any(s);
    char *copy = json ? keep(s, json_string_value(json), json_string_length(json)) : NULL;
    json_decref(json);
    return copy;
}

static size_t take_digits(struct scanner *s, uint64_t *digits)
{
    const char *start = s->at;
    for (; *s->at >= '0' && *s->at <= '9'; s->at++)
        *digits = 10 * *digits + (uint64_t)(*s->at - '0');
    return (size_t)(s->at - start);
}

/* A plain decimal is its digits over a power of ten. That is how Hugging Face rounds it, and so
 * breaks ties between cuts. */
static double take_number(struct scanner *s)
{
    static const double powers[] = { 1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                     1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18 };
    const bool negative = peek(s) == '-';
    const char *start = s->at;
    uint64_t digits = 0;
    s->at += negative;
    const size_t n_whole = take_digits(s, &digits);
    s->at += *s->at == '.';
    const size_t n_decimals = take_digits(s, &digits);
    if (n_whole > 0 && n_whole + n_decimals <= COUNT(powers) && *s->at != 'e' && *s->at != 'E')
        return (negative ? -(double)digits : (double)digits) / powers[n_decimals];
    s->at = start;
    json_t *json = take_any(s);
    const double number = json_number_value(json);
    if (json && !json_is_number(json))
        refuse(s, "a number is expected");
    json_decref(json);
    return number;
}

/* [["piece", score], ...] */
static void take_scored_pieces(struct scanner *s)
{
    struct tokenizer *t = s->tokenizer;
    for (size_t i = 0; has_item(s, i, "[]") && expect(s, '['); i++) {
        const char *piece = take_string(s);
        if (piece && expect(s, ',') && list_push(&t->vocabulary, piece, s->err) &&
            list_push(&t->scores, take_number(s), s->err))
            expect(s, ']');
    }
}

/* {"piece": id, ...}, whose ids must be 0 to n - 1. */
static void take_numbered_pieces(struct scanner *s)
{
    struct names *vocabulary = &s->tokenizer->vocabulary;
    size_t count = 0;
    for (; has_item(s, count, "{}"); count++) {
        const char *piece = take_string(s);
        const double id = piece && expect(s, ':') ? take_number(s) : -1;
        if (id < 0 || id >= (double)(s->end - s->text)) /* no vocabulary in this text is so long */
            continue;
        while ((double)vocabulary->count <= id && list_push(vocabulary, NULL, s->err))
            continue;
        if (!s->err->failed)
            vocabulary->items[(size_t)id] = piece;
    }
    for (size_t id = 0; id < max_size(count, vocabulary->count) && !s->err->failed; id++)
        if (id == vocabulary->count || !vocabulary->items[id])
            error_set(s->err, ERROR_MODEL, "%s: no token has id %zu; restore the file", s->name,
                      id);
}

/* ["left right", ...], or [["left", "right"], ...] */
static void take_merges(struct scanner *s)
{
    for (size_t i = 0; has_item(s, i, "[]"); i++) {
        const bool is_pair = peek(s) == '[';
        s->at += is_pair;
        char *merge = take_string(s), *gap = s->room - 1;
        if (merge && is_pair && expect(s, ',') && take_string(s) && expect(s, ']'))
            *gap = ' ';
        if (!s->err->failed)
            (void)list_push(&s->tokenizer->merges, merge, s->err);
    }
}

static json_t *take_object(struct scanner *s, json_t *(*take_value)(struct scanner *, const char *))
{
    json_t *object = json_object();
    for (size_t i = 0; has_item(s, i, "{}"); i++) {
        const char *key = take_string(s);
        if (key && json_object_get(object, key))
            refuse(s, "a key comes twice");
        else if (key && expect(s, ':'))
            json_put(&object, key, take_value(s, key));
        if (!object)
            error_out_of_memory(s->err);
    }
    return object;
}

/* A list that is scanned leaves an empty one. */
static json_t *take_in_model(struct scanner *s, const char *key)
{
    if (strcmp(key, "merges") == 0)
        take_merges(s);
    else if (strcmp(key, "vocab") != 0)
        return take_any(s);
    else if (peek(s) == '[')
        take_scored_pieces(s);
    else
        take_numbered_pieces(s);
    return json_array();
}

static json_t *take_in_root(struct scanner *s, const char *key)
{
    if (strcmp(key, "model") != 0)
        return take_any(s);
    s->tokenizer->model_text = s->at;
    json_t *model = take_object(s, take_in_model);
    s->tokenizer->model_length = (size_t)(s->at - s->tokenizer->model_text);
    return model;
}

json_t *tokenizer_scan(struct tokenizer *tokenizer, const char *text, size_t size, const char *name,
                       struct error *err)
{
    char *room = arena_alloc(&tokenizer->vocabulary.arena, size + 1, 1, err);
    const char *start = text_starts_with(text, "\ufeff") ? text + strlen("\ufeff") : text;
    struct scanner s = { tokenizer, name, text, start, text + size, room, err };
    json_t *root = take_object(&s, take_in_root);
    if (!err->failed && (peek(&s) || s.at < s.end))
        refuse(&s, "text follows the object");
    if (!err->failed && names_index(&tokenizer->vocabulary, err) &&
        names_index(&tokenizer->merges, err))
        return root;
    json_decref(root);
    return NULL;
}
