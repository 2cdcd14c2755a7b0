#include "bert/family.h"

#include "base/memory.h"

#include <string.h>

static const struct layer_names bert_names = {
    .stack = "encoder.layer",
    .query = "attention.self.query",
    .key = "attention.self.key",
    .value = "attention.self.value",
    .mix = "attention.output.dense",
    .attention_norm = "attention.output.LayerNorm",
    .up = "intermediate.dense",
    .down = "output.dense",
    .output_norm = "output.LayerNorm",
};

static const struct layer_names distilbert_names = {
    .stack = "transformer.layer",
    .query = "attention.q_lin",
    .key = "attention.k_lin",
    .value = "attention.v_lin",
    .mix = "attention.out_lin",
    .attention_norm = "sa_layer_norm",
    .up = "ffn.lin1",
    .down = "ffn.lin2",
    .output_norm = "output_layer_norm",
};

static const struct layer_names mpnet_names = {
    .stack = "encoder.layer",
    .query = "attention.attn.q",
    .key = "attention.attn.k",
    .value = "attention.attn.v",
    .mix = "attention.attn.o",
    .attention_norm = "attention.LayerNorm",
    .up = "intermediate.dense",
    .down = "output.dense",
    .output_norm = "output.LayerNorm",
};

static const struct family families[] = {
    { "bert", "Bert", "bert.", &bert_names, .has_types = true, .has_pooler = true },
    { "roberta", "Roberta", "roberta.", &bert_names, .has_types = true, .has_pooler = true,
      .after_padding = true, .has_outliers = true },
    { "xlm-roberta", "XLMRoberta", "roberta.", &bert_names, .has_types = true, .has_pooler = true,
      .after_padding = true, .has_outliers = true },
    { "distilbert", "DistilBert", "distilbert.", &distilbert_names, .short_keys = true },
    { "mpnet", "MPNet", "mpnet.", &mpnet_names, .has_pooler = true, .after_padding = true,
      .relative_bias = true },
};

const struct family *const bert_family = &families[0];

const struct family *family_find(const char *model_type)
{
    for (size_t i = 0; i < COUNT(families); i++)
        if (strcmp(families[i].model_type, model_type) == 0)
            return &families[i];
    return NULL;
}
