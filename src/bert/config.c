#include "bert/config.h"

#include "base/memory.h"
#include "nn/device.h"

#include <math.h>
#include <string.h>

#define FAMILIES "exner runs BERT, RoBERTa, XLM-R, DistilBERT and MPNet encoders"
#define MIN_WINDOW 8

/* A key's usual name, and the one in a family with short keys if that differs. */
typedef const char *const key_names[2];

static const struct size_key {
    key_names names;
    size_t offset;
    double min, max, absent;
} size_keys[] = {
    { { "vocab_size" }, offsetof(struct bert_config, n_words), 3, 1 << 22, 0 },
    { { "max_position_embeddings" }, offsetof(struct bert_config, n_positions), 8, 1 << 20, 512 },
    { { "type_vocab_size" }, offsetof(struct bert_config, n_types), 1, 1 << 10, 2 },
    { { "hidden_size", "dim" }, offsetof(struct bert_config, dim), 1, 1 << 14, 0 },
    { { "intermediate_size", "hidden_dim" },
      offsetof(struct bert_config, inner_dim),
      1,
      1 << 16,
      0 },
    { { "num_attention_heads", "n_heads" }, offsetof(struct bert_config, n_heads), 1, 1 << 10, 0 },
    { { "num_hidden_layers", "n_layers" }, offsetof(struct bert_config, n_layers), 1, 1 << 10, 0 },
};

/* What makes a model the one that exner computes. Older files leave these out. */
static const struct fixed_key {
    key_names names;
    const char *value;
} fixed_keys[] = {
    { { "hidden_act", "activation" }, "gelu" },
    { { "position_embedding_type" }, "absolute" },
};

static const char *name_in(const struct family *family, key_names names)
{
    return family->short_keys && names[1] ? names[1] : names[0];
}

static bool applies_to(const struct family *family, const struct size_key *key)
{
    return family->has_types || key->offset != offsetof(struct bert_config, n_types);
}

static bool read_family(struct bert_config *config, const json_t *json, struct error *err)
{
    const char *type = json_string_value(json_object_get(json, "model_type"));
    config->family = type ? family_find(type) : bert_family;
    if (!config->family)
        return error_set(err, ERROR_MODEL,
                         "model_type is \"%.80s\", which needs a pass that exner lacks; " FAMILIES
                         ", such as bert-base-uncased",
                         type);
    for (const struct fixed_key *key = fixed_keys; key < fixed_keys + COUNT(fixed_keys); key++) {
        const char *name = name_in(config->family, key->names);
        const char *value = json_string_value(json_object_get(json, name));
        if (value && strcmp(value, key->value) != 0)
            return error_set(err, ERROR_MODEL,
                             "%s is \"%.80s\", not \"%s\"; " FAMILIES ", such as bert-base-uncased",
                             name, value, key->value);
    }
    const json_t *buckets = json_object_get(json, "relative_attention_num_buckets");
    if (config->family->relative_bias && buckets && json_number_value(buckets) != NN_DISTANCES)
        return error_set(err, ERROR_MODEL,
                         "relative_attention_num_buckets is not %d, the only number that MPNet "
                         "computes with; correct it",
                         NN_DISTANCES);
    return !json_is_true(json_object_get(json, "is_decoder")) ||
           error_set(err, ERROR_MODEL, "is_decoder is true; " FAMILIES " only");
}

static bool read_size(size_t *size, const json_t *json, const char *name, struct size_key key,
                      struct error *err)
{
    const json_t *found = json_object_get(json, name);
    const double value = found ? json_is_number(found) ? json_number_value(found) : -1 : key.absent;
    if (value < key.min || value > key.max || value != floor(value))
        return error_set(err, ERROR_MODEL,
                         "%s must be a whole number from %.0f to %.0f; give the model's own config",
                         name, key.min, key.max);
    *size = (size_t)value;
    return true;
}

/* MPNet's padding token is 1 whatever its config says. */
static bool read_first_position(struct bert_config *config, const json_t *json, struct error *err)
{
    const struct size_key range = { .max = (double)config->n_positions - MIN_WINDOW, .absent = 1 };
    size_t padding = 1;
    if (!config->family->after_padding)
        return true;
    if (strcmp(config->family->model_type, "mpnet") != 0 &&
        !read_size(&padding, json, "pad_token_id", range, err))
        return false;
    config->first_position = padding + 1;
    return true;
}

bool bert_config_from_json(struct bert_config *config, const json_t *json, struct error *err)
{
    *config = (struct bert_config){ 0 };
    if (!read_family(config, json, err))
        return false;
    for (const struct size_key *key = size_keys; key < size_keys + COUNT(size_keys); key++)
        if (applies_to(config->family, key) &&
            !read_size((size_t *)((char *)config + key->offset), json,
                       name_in(config->family, key->names), *key, err))
            return false;
    const json_t *epsilon =
        config->family->short_keys ? NULL : json_object_get(json, "layer_norm_eps");
    config->epsilon = epsilon ? json_number_value(epsilon) : 1e-12;
    if (config->epsilon <= 0)
        return error_set(err, ERROR_MODEL, "layer_norm_eps must be a number above 0; correct it");
    if (config->dim % config->n_heads != 0)
        return error_set(err, ERROR_MODEL,
                         "hidden_size is no multiple of num_attention_heads; correct one");
    return read_first_position(config, json, err);
}

json_t *bert_config_to_json(const struct bert_config *config)
{
    const struct family *family = config->family;
    json_t *json = json_pack("{ss}", "model_type", family->model_type);
    for (const struct fixed_key *key = fixed_keys; key < fixed_keys + COUNT(fixed_keys); key++)
        json_put(&json, name_in(family, key->names), json_string(key->value));
    for (const struct size_key *key = size_keys; key < size_keys + COUNT(size_keys); key++) {
        const size_t value = *(const size_t *)((const char *)config + key->offset);
        if (applies_to(family, key))
            json_put(&json, name_in(family, key->names), json_integer((json_int_t)value));
    }
    json_put(&json, "layer_norm_eps", json_real(config->epsilon));
    if (family->after_padding)
        json_put(&json, "pad_token_id", json_integer((json_int_t)config->first_position - 1));
    return json;
}
