#include "bert/config.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

static const struct size_key {
    const char *name;
    size_t offset;
    double min, max, absent;
} size_keys[] = {
    { "vocab_size", offsetof(struct bert_config, n_words), 3, 1 << 22, 0 },
    { "max_position_embeddings", offsetof(struct bert_config, n_positions), 8, 1 << 20, 512 },
    { "type_vocab_size", offsetof(struct bert_config, n_types), 1, 1 << 10, 2 },
    { "hidden_size", offsetof(struct bert_config, dim), 1, 1 << 14, 0 },
    { "intermediate_size", offsetof(struct bert_config, inner_dim), 1, 1 << 16, 0 },
    { "num_attention_heads", offsetof(struct bert_config, n_heads), 1, 1 << 10, 0 },
    { "num_hidden_layers", offsetof(struct bert_config, n_layers), 1, 1 << 10, 0 },
};

/* What makes a model the BERT that exner computes. Older files leave these out. */
static const char *const fixed_keys[][2] = {
    { "model_type", "bert" },
    { "hidden_act", "gelu" },
    { "position_embedding_type", "absolute" },
};

bool bert_config_from_json(struct bert_config *config, const json_t *json, struct error *err)
{
    for (size_t i = 0; i < COUNT(fixed_keys); i++) {
        const char *value = json_string_value(json_object_get(json, fixed_keys[i][0]));
        if (value && strcmp(value, fixed_keys[i][1]) != 0)
            return error_set(err, ERROR_MODEL,
                             "%s is \"%s\", not \"%s\"; exner runs BERT encoders, such as "
                             "bert-base-uncased",
                             fixed_keys[i][0], value, fixed_keys[i][1]);
    }
    if (json_is_true(json_object_get(json, "is_decoder")))
        return error_set(err, ERROR_MODEL, "is_decoder is true; exner runs BERT encoders only");
    for (size_t i = 0; i < COUNT(size_keys); i++) {
        const struct size_key *key = &size_keys[i];
        const json_t *found = json_object_get(json, key->name);
        const double value = found ? json_number_value(found) : key->absent;
        if (value < key->min || value > key->max || value != floor(value))
            return error_set(err, ERROR_MODEL,
                             "%s must be a whole number from %.0f to %.0f; give a BERT's config",
                             key->name, key->min, key->max);
        *(size_t *)((char *)config + key->offset) = (size_t)value;
    }
    const json_t *epsilon = json_object_get(json, "layer_norm_eps");
    config->epsilon = epsilon ? json_number_value(epsilon) : 1e-12;
    if (config->epsilon <= 0)
        return error_set(err, ERROR_MODEL, "layer_norm_eps must be a number above 0; correct it");
    if (config->dim % config->n_heads != 0)
        return error_set(err, ERROR_MODEL,
                         "hidden_size is no multiple of num_attention_heads; correct one");
    return true;
}

json_t *bert_config_to_json(const struct bert_config *config)
{
    json_t *json = json_object();
    for (size_t i = 0; i < COUNT(fixed_keys); i++)
        json_put(&json, fixed_keys[i][0], json_string(fixed_keys[i][1]));
    for (size_t i = 0; i < COUNT(size_keys); i++) {
        const size_t value = *(const size_t *)((const char *)config + size_keys[i].offset);
        json_put(&json, size_keys[i].name, json_integer((json_int_t)value));
    }
    json_put(&json, "layer_norm_eps", json_real(config->epsilon));
    return json;
}
