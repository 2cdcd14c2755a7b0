/* An encoder's family and sizes, to and from config.json. */
#pragma once

#include "base/json.h"
#include "bert/family.h"

struct bert_config {
    const struct family *family;
    size_t n_words, n_positions, n_types; /* rows of the three embedding tables; n_types may be 0 */
    size_t first_position;                /* the row of a sentence's first token */
    size_t dim, inner_dim, n_heads, n_layers;
    double epsilon; /* of LayerNorm */
};

bool bert_config_from_json(struct bert_config *config, const json_t *json, struct error *err);
json_t *bert_config_to_json(const struct bert_config *config);
