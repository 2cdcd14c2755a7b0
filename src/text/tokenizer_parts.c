#include "text/tokenizer_parts.h"

#include "text/cutting.h"

#include <string.h>

static const char *text_at(const json_t *object, const char *key, const char *absent)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : absent;
}

static bool is_type(const json_t *part, const char *type)
{
    return strcmp(text_at(part, "type", ""), type) == 0;
}

static bool is_off(const json_t *part, const char *key)
{
    return json_is_false(json_object_get(part, key));
}

/* `setting` is NULL if the whole component is lacking. */
static bool lacks(const char *role, const char *type, const char *setting, struct error *err)
{
    return error_set(err, ERROR_MODEL,
                     "exner lacks the %s %.80s%s%s; choose a model with the tokenizer of BERT, "
                     "RoBERTa or XLM-R",
                     role, type, setting ? " with this " : " in such a tokenizer",
                     setting ? setting : "");
}

static bool lacks_part(const char *role, const json_t *part, struct error *err)
{
    return lacks(role, text_at(part, "type", "null"), NULL, err);
}

/* A component may be a Sequence of them, under the key `list`. NULL past its last. */
static const json_t *step_of(const json_t *part, const char *list, size_t i)
{
    if (is_type(part, "Sequence"))
        return json_array_get(json_object_get(part, list), i);
    return i == 0 && !json_is_null(part) ? part : NULL;
}

static bool read_wordpiece(struct special_names *names, const json_t *model, struct error *err)
{
    names->unknown = text_at(model, "unk_token", names->unknown);
    return strcmp(text_at(model, "continuing_subword_prefix", "##"), "##") == 0 ||
           lacks("model", "WordPiece", "continuing_subword_prefix", err);
}

static bool read_bpe(struct special_names *names, const json_t *model, struct error *err)
{
    static const char *const unset[] = { "dropout", "continuing_subword_prefix",
                                         "end_of_word_suffix", "byte_fallback", "ignore_merges" };
    for (size_t i = 0; i < COUNT(unset); i++)
        if (is_on(model, unset[i]) || *text_at(model, unset[i], "") ||
            json_number_value(json_object_get(model, unset[i])) != 0)
            return lacks("model", "BPE", unset[i], err);
    names->unknown = text_at(model, "unk_token", "<unk>");
    return true;
}

static bool read_unigram(const struct tokenizer *t, struct special_names *names,
                         const json_t *model, struct error *err)
{
    const json_t *id = json_object_get(model, "unk_id");
    if (is_on(model, "byte_fallback"))
        return lacks("model", "Unigram", "byte_fallback", err);
    if (!json_is_integer(id) || (size_t)json_integer_value(id) >= t->scores.count)
        return lacks("model", "Unigram", "unk_id", err);
    names->unknown = t->vocabulary.items[json_integer_value(id)];
    return true;
}

/* Older files leave out the type. */
static bool read_model(struct tokenizer *t, struct special_names *names, const json_t *model,
                       struct error *err)
{
    t->family = t->scores.count > 0                ? &unigram_family
                : json_object_get(model, "merges") ? &bpe_family
                                                   : &wordpiece_family;
    const char *type = text_at(model, "type", t->family->name);
    if (strcmp(type, t->family->name) != 0)
        return lacks("model", type, NULL, err);
    if (t->family == &unigram_family)
        return read_unigram(t, names, model, err);
    return (t->family == &bpe_family ? read_bpe : read_wordpiece)(names, model, err);
}

static bool read_normaliser(struct tokenizer *t, const json_t *part, struct error *err)
{
    struct normaliser step = { NORMALISE_STRIP, is_on(part, "strip_left"),
                               is_on(part, "strip_right"), text_at(part, "content", "") };
    if (is_type(part, "Precompiled") && !t->charsmap.trie) {
        const char *base64 = text_at(part, "precompiled_charsmap", "");
        if (!*base64 || !charsmap_decode(&t->charsmap, base64, &t->arena, err))
            return !err->failed;
        step.kind = NORMALISE_CHARSMAP;
    } else if (is_type(part, "Replace")) {
        if (strcmp(text_at(json_object_get(part, "pattern"), "Regex", ""), " {2,}") != 0)
            return lacks("normalizer", "Replace", "pattern", err);
        if (strcmp(step.content, " ") != 0 && strcmp(step.content, "▁") != 0)
            return lacks("normalizer", "Replace", "content", err);
        step.kind = NORMALISE_SPACES;
    } else if (!is_type(part, "Strip")) {
        return lacks_part("normalizer", part, err);
    }
    if (t->n_normalisers == MAX_NORMALISERS)
        return lacks("normalizer", "Sequence", "many steps", err);
    t->normalisers[t->n_normalisers++] = step;
    return true;
}

static bool read_normalisers(struct tokenizer *t, const json_t *part, struct error *err)
{
    if (t->family == &wordpiece_family) {
        t->normalisers[t->n_normalisers++].kind = NORMALISE_BERT;
        return (json_is_object(part) &&
                strcmp(text_at(part, "type", "BertNormalizer"), "BertNormalizer") == 0) ||
               lacks_part("normalizer", part, err);
    }
    const json_t *step;
    for (size_t i = 0; !err->failed && (step = step_of(part, "normalizers", i)); i++)
        read_normaliser(t, step, err);
    return !err->failed;
}

static bool read_metaspace(struct tokenizer *t, const json_t *part, struct error *err)
{
    const char *setting = strcmp(text_at(part, "replacement", ""), "▁") != 0 ? "replacement"
                          : strcmp(text_at(part, "prepend_scheme", "always"), "always") != 0
                              ? "prepend_scheme"
                          : is_off(part, "add_prefix_space") ? "add_prefix_space"
                          : is_off(part, "split")            ? "split"
                                                             : NULL;
    t->prefix_space = true;
    return !setting || lacks("pre_tokenizer", "Metaspace", setting, err);
}

/* Each family has its own, which Unigram's WhitespaceSplit may precede. */
static bool read_pre_tokenizer(struct tokenizer *t, const json_t *all, struct error *err)
{
    t->drops_spaces = t->family == &unigram_family &&
                      is_type(step_of(all, "pretokenizers", 0), "WhitespaceSplit");
    const json_t *part = step_of(all, "pretokenizers", t->drops_spaces);
    const json_t *next = step_of(all, "pretokenizers", t->drops_spaces + 1u);
    const char *own = t->family == &unigram_family ? "Metaspace"
                      : t->family == &bpe_family   ? "ByteLevel"
                                                   : "BertPreTokenizer";
    if (!part && t->family == &wordpiece_family)
        return true;
    if (!is_type(part, own) || next)
        return lacks_part("pre_tokenizer", is_type(part, own) ? next : part, err);
    if (t->family == &unigram_family)
        return read_metaspace(t, part, err);
    t->prefix_space = is_on(part, "add_prefix_space");
    return !is_off(part, "use_regex") || lacks("pre_tokenizer", own, "use_regex", err);
}

static const char *special_at(const json_t *template, size_t i)
{
    return text_at(json_object_get(json_array_get(template, i), "SpecialToken"), "id", NULL);
}

static bool read_post_processor(struct tokenizer *t, struct special_names *names,
                                const json_t *part, struct error *err)
{
    const json_t *template = json_object_get(part, "single");
    t->trim_offsets |= t->family == &bpe_family && is_on(part, "trim_offsets");
    if (is_type(part, "TemplateProcessing")) {
        names->start = special_at(template, 0);
        names->end = json_array_size(template) == 3 ? special_at(template, 2) : NULL;
    } else if (is_type(part, "RobertaProcessing") || is_type(part, "BertProcessing")) {
        names->start = json_string_value(json_array_get(json_object_get(part, "cls"), 0));
        names->end = json_string_value(json_array_get(json_object_get(part, "sep"), 0));
    } else if (!is_type(part, "ByteLevel")) {
        return lacks_part("post_processor", part, err);
    }
    return (names->start && names->end) ||
           lacks("post_processor", text_at(part, "type", ""), "template", err);
}

bool tokenizer_read_parts(struct tokenizer *t, struct special_names *names, const json_t *root,
                          struct error *err)
{
    const json_t *after = json_object_get(root, "post_processor"), *step;
    if (!read_model(t, names, json_object_get(root, "model"), err) ||
        !read_normalisers(t, json_object_get(root, "normalizer"), err) ||
        !read_pre_tokenizer(t, json_object_get(root, "pre_tokenizer"), err))
        return false;
    for (size_t i = 0; !err->failed && (step = step_of(after, "processors", i)); i++)
        read_post_processor(t, names, step, err);
    return !err->failed;
}
