/* A BERT's sizes, to and from config.json. */
#pragma once

#include "base/json.h"

struct bert_config {
    size_t n_words, n_positions, n_types; /* rows of the three embedding tables */
    size_t dim, inner_dim, n_heads, n_layers;
    double epsilon; /* of LayerNorm */
};

bool bert_config_from_json(struct bert_config *config, const json_t *json, struct error *err);
json_t *bert_config_to_json(const struct bert_config *config);
