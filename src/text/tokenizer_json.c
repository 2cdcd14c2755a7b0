#include "text/tokenizer_json.h"

#include "text/cutting.h"
#include "text/tokenizer_parts.h"
#include "text/tokenizer_scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define UNKNOWN_PENALTY 10 /* SentencePiece's, below the lowest score */

static const json_t *first_of(const json_t *a, const char *key_a, const json_t *b,
                              const char *key_b)
{
    const json_t *value = json_object_get(a, key_a);
    return value ? value : json_object_get(b, key_b);
}

static void set_switches(struct tokenizer *t, const json_t *settings, const json_t *normalizer)
{
    const json_t *strip = first_of(settings, "strip_accents", normalizer, "strip_accents");
    t->lowercase = !json_is_false(first_of(settings, "do_lower_case", normalizer, "lowercase"));
    t->strip_accents = json_is_boolean(strip) ? json_is_true(strip) : t->lowercase;
    t->split_ideographs = !json_is_false(
        first_of(settings, "tokenize_chinese_chars", normalizer, "handle_chinese_chars"));
}

json_t *tokenizer_settings_to_json(const struct tokenizer *tokenizer)
{
    return json_pack("{sb sb sb}", "do_lower_case", tokenizer->lowercase, "strip_accents",
                     tokenizer->strip_accents, "tokenize_chinese_chars",
                     tokenizer->split_ideographs);
}

static const struct special_names bert_names = { "[UNK]", "[CLS]", "[SEP]" };

static bool find_specials(struct tokenizer *t, struct special_names named, struct error *err)
{
    const char *const names[] = { named.unknown, named.start, named.end };
    uint32_t *const ids[] = { &t->special.unknown, &t->special.start, &t->special.end };
    for (size_t i = 0; i < COUNT(names); i++) {
        const size_t id = names_find(&t->vocabulary, names[i], strlen(names[i]));
        if (id == NOT_FOUND)
            return error_set(err, ERROR_MODEL,
                             "the vocabulary has no %.80s; give the model's own tokenizer",
                             names[i]);
        *ids[i] = (uint32_t)id;
    }
    t->special.mask = tokenizer_id(t, named.start[0] == '<' ? "<mask>" : "[MASK]");
    return true;
}

bool tokenizer_make_plain(struct tokenizer *tokenizer, const json_t *settings, struct error *err)
{
    tokenizer->family = &wordpiece_family;
    tokenizer->n_pieces = tokenizer->vocabulary.count;
    tokenizer->normalisers[tokenizer->n_normalisers++].kind = NORMALISE_BERT;
    set_switches(tokenizer, settings, NULL);
    return find_specials(tokenizer, bert_names, err);
}

static bool is_ordinary(const json_t *token)
{
    return json_is_false(json_object_get(token, "special"));
}

static bool is_berts_own(const struct tokenizer *t, struct special_names named, const json_t *added)
{
    for (size_t i = 0; i < json_array_size(added); i++)
        if (is_ordinary(json_array_get(added, i)))
            return false;
    return t->family == &wordpiece_family && strcmp(named.unknown, bert_names.unknown) == 0 &&
           strcmp(named.start, bert_names.start) == 0 && strcmp(named.end, bert_names.end) == 0;
}

/* As in Hugging Face, a new token takes the next id, whatever the file says. */
static bool add_token(struct tokenizer *t, struct cutting *cutting, const json_t *token)
{
    const char *content = json_string_value(json_object_get(token, "content"));
    if (!content || !*content)
        return error_set(cutting->err, ERROR_MODEL, "it has no content; restore the file");
    const size_t length = strlen(content);
    const size_t id = names_intern(&t->vocabulary, content, length, cutting->err);
    if (id == NOT_FOUND || !is_ordinary(token)) {
        if (id < t->scores.count)
            t->scores.items[id] = -INFINITY;
        return id != NOT_FOUND;
    }
    const struct added_word word = { (uint32_t)id, is_on(token, "single_word"),
                                     is_on(token, "lstrip"), is_on(token, "rstrip") };
    if (!is_on(token, "normalized"))
        return added_words_add(&t->raw_words, content, length, word, cutting->err);
    return cutting_normalise(cutting, content, 0, length) &&
           (cutting->text.count == 0 || added_words_add(&t->normalised_words, cutting->text.bytes,
                                                        cutting->text.count, word, cutting->err));
}

static bool add_tokens(struct tokenizer *t, const json_t *added, struct error *err)
{
    struct cutting cutting = { t, .err = err };
    for (size_t i = 0; i < json_array_size(added) && !err->failed; i++)
        if (!add_token(t, &cutting, json_array_get(added, i)))
            error_prefix(err, "added_tokens[%zu]", i);
    cutting_free(&cutting);
    return !err->failed;
}

static void measure_pieces(struct tokenizer *t)
{
    double lowest = 0;
    for (size_t id = 0; id < t->scores.count; id++) {
        lowest = t->scores.items[id] < lowest ? t->scores.items[id] : lowest;
        t->longest_piece = max_size(t->longest_piece, strlen(t->vocabulary.items[id]));
    }
    t->unknown_score = lowest - UNKNOWN_PENALTY;
}

static bool check_merges(const struct tokenizer *t, struct error *err)
{
    struct char_list joined = { 0 };
    for (size_t i = 0; i < t->merges.count && !err->failed; i++) {
        const char *merge = t->merges.items[i], *gap = strchr(merge, ' ');
        joined.count = 0;
        if (!gap || !char_list_append(&joined, merge, (size_t)(gap - merge), err) ||
            !char_list_append(&joined, gap + 1, strlen(gap + 1), err) ||
            piece_find(t, joined.items, joined.count) == NOT_FOUND)
            error_set(err, ERROR_MODEL,
                      "merges[%zu] makes no token of the vocabulary; restore the file", i);
    }
    free(joined.items);
    return !err->failed;
}

static bool assemble(struct tokenizer *t, json_t *root, const json_t *settings, struct error *err)
{
    const json_t *added = json_object_get(root, "added_tokens");
    struct special_names named = bert_names;
    t->n_pieces = t->vocabulary.count;
    if (!tokenizer_read_parts(t, &named, root, err) || !check_merges(t, err))
        return false;
    t->split_ideographs = true; /* for gazetteers */
    if (t->family == &wordpiece_family)
        set_switches(t, settings, json_object_get(root, "normalizer"));
    if (is_berts_own(t, named, added))
        return find_specials(t, named, err);
    t->parts = json_incref(root);
    measure_pieces(t);
    if (!add_tokens(t, added, err) || !find_specials(t, named, err))
        return false;
    const uint32_t specials[] = { t->special.unknown, t->special.start, t->special.end };
    for (size_t i = 0; i < COUNT(specials); i++)
        if (specials[i] < t->scores.count)
            t->scores.items[specials[i]] = -INFINITY;
    t->n_declared = t->vocabulary.count;
    return true;
}

bool tokenizer_from_json(struct tokenizer *tokenizer, const char *text, size_t size,
                         const json_t *settings, const char *name, struct error *err)
{
    json_t *root = tokenizer_scan(tokenizer, text, size, name, err);
    if (root && !assemble(tokenizer, root, settings, err))
        error_prefix(err, "%s", name);
    json_decref(root);
    return !err->failed;
}

static json_t *all_added_tokens(const struct tokenizer *t)
{
    const json_t *own = json_object_get(t->parts, "added_tokens");
    json_t *tokens = json_is_array(own) ? json_deep_copy(own) : json_array();
    for (size_t id = t->n_declared; id < t->vocabulary.count; id++)
        json_push(&tokens, json_pack("{sI ss sb sb sb sb sb}", "id", (json_int_t)id, "content",
                                     t->vocabulary.items[id], "single_word", false, "lstrip", false,
                                     "rstrip", false, "normalized", false, "special", true));
    return tokens;
}

/* All but `model`. */
static json_t *saved_parts(const struct tokenizer *t, bool prefix_space)
{
    const char *const *tokens = t->vocabulary.items;
    const uint32_t start = t->special.start, end = t->special.end;
    json_t *parts = json_copy(t->parts);
    json_object_del(parts, "model");
    json_merge(&parts, json_pack("{sn sn so}", "truncation", "padding", "added_tokens",
                                 all_added_tokens(t)));
    if (t->family == &wordpiece_family)
        json_put(&parts, "normalizer",
                 json_pack("{ss sb sb sb sb}", "type", "BertNormalizer", "clean_text", true,
                           "handle_chinese_chars", t->split_ideographs, "strip_accents",
                           t->strip_accents, "lowercase", t->lowercase));
    if (t->family == &bpe_family)
        json_merge(&parts,
                   json_pack("{s{ss sb sb} s{ss s[si] s[si] sb sb}}", "pre_tokenizer", "type",
                             "ByteLevel", "add_prefix_space", prefix_space, "trim_offsets",
                             t->trim_offsets, "post_processor", "type", "RobertaProcessing", "cls",
                             tokens[start], start, "sep", tokens[end], end, "add_prefix_space",
                             prefix_space, "trim_offsets", t->trim_offsets));
    return parts;
}

bool tokenizer_to_json(struct char_list *text, const struct tokenizer *tokenizer, bool for_words,
                       struct error *err)
{
    static const char key[] = ", \"model\":";
    json_t *parts = saved_parts(tokenizer, for_words || tokenizer->prefix_space);
    char *head = json_dumps(parts, 0);
    const bool ok =
        head ? char_list_append(text, head, strlen(head) - 1, err) &&
                   char_list_append(text, key, strlen(key), err) &&
                   char_list_append(text, tokenizer->model_text, tokenizer->model_length, err) &&
                   char_list_append(text, "}\n", 2, err)
             : error_out_of_memory(err);
    free(head);
    json_decref(parts);
    return ok;
}
