#include "gemnet/head_load.h"

#include "base/text.h"
#include "data/tags.h"
#include "store/shards.h"

#include <string.h>

#define POOLING_KEY "exner_pooling"
#define MAX_OUTPUTS (4 * HEAD_LABEL_LIMIT + 1)
#define WRITE_TAGS "write its tags there, such as O, B-PER and I-PER"

/* In BIO, IO, BIOES or BILOU. A bare type is IO's. */
static uint32_t read_tag(struct names *types, const char *label, struct error *err)
{
    if (strcmp(label, "O") == 0)
        return TAG_OUTSIDE;
    const bool has_prefix = strchr("BSUIEML", label[0]) && label[1] == '-' && label[2];
    const char *name = has_prefix ? label + 2 : label;
    const size_t type = names_intern(types, name, strlen(name), err);
    return has_prefix && strchr("BSU", label[0]) ? tag_begin(type) : tag_inside(type);
}

static bool read_labels(struct head *head, const json_t *id2label, struct error *err)
{
    head->n_outputs = json_object_size(id2label);
    if (head->n_outputs > MAX_OUTPUTS)
        return error_set(err, ERROR_MODEL,
                         "id2label has %zu tags, and the limit is %d; give "
                         "another --model",
                         head->n_outputs, MAX_OUTPUTS);
    head->output_tags = arena_alloc(&head->arena, head->n_outputs, sizeof(uint32_t), err);
    for (size_t i = 0; i < head->n_outputs && !err->failed; i++) {
        char key[24];
        snprintf(key, sizeof key, "%zu", i);
        const char *label = json_string_value(json_object_get(id2label, key));
        if (!label || !*label || text_starts_with(label, "LABEL_"))
            return error_set(err, ERROR_MODEL, "id2label does not say what tag %zu is; " WRITE_TAGS,
                             i);
        head->output_tags[i] = read_tag(&head->labels, label, err);
    }
    if (head->labels.count == 0)
        return error_set(err, ERROR_MODEL, "id2label names no type; " WRITE_TAGS);
    return !err->failed && (head->labels.count <= HEAD_LABEL_LIMIT ||
                            error_set(err, ERROR_MODEL,
                                      "id2label has %zu types, but a head has at most %d; give "
                                      "another --model",
                                      head->labels.count, HEAD_LABEL_LIMIT));
}

bool head_open(struct head *head, const struct model *model, struct error *err)
{
    if (!model_is_classifier(model))
        return head_describe(head, &model->checkpoint, err);
    const char *pooling = json_string_value(json_object_get(model->classifier, POOLING_KEY));
    head->first_piece = !pooling || strcmp(pooling, "mean") != 0;
    head->lacks_crf = head->own_outputs = true;
    return read_labels(head, json_object_get(model->classifier, "id2label"), err) ||
           error_prefix(err, "%s/config.json", model->folder);
}

/* The first of the classifier's outputs that stands for a tag. A B and its I stand in for each
 * other. */
static size_t output_for(const struct head *head, size_t tag)
{
    size_t found = NOT_FOUND;
    for (size_t i = 0; i < head->n_outputs; i++) {
        const size_t own = head->output_tags[i];
        if (own == tag)
            return i;
        if (found == NOT_FOUND && tag != TAG_OUTSIDE && own != TAG_OUTSIDE &&
            tag_type(own) == tag_type(tag))
            found = i;
    }
    return found;
}

/* One tensor of the classifier, with `cols` values for each output. */
static bool read_rows(const struct head *head, float *to, const struct shards *shards,
                      const char *name, size_t cols, struct error *err)
{
    const struct device *dev = head->params.memory.dev;
    const bool is_bias = to == head->output.bias.value;
    struct arena arena = { 0 };
    float *rows = arena_alloc(&arena, head->n_outputs * cols, sizeof *rows, err);
    if (rows)
        safetensors_read(shard_of(shards, name), rows, name, is_bias ? 0 : head->n_outputs,
                         is_bias ? head->n_outputs : cols, err);
    for (size_t i = 0; i < head->output.out && !err->failed; i++) {
        const size_t from = head->own_outputs ? i : output_for(head, i);
        if (from != NOT_FOUND)
            dev->upload(dev, to + i * cols, rows + from * cols, cols * sizeof *rows);
    }
    arena_free(&arena);
    return !err->failed;
}

bool head_read_weights(const struct head *head, struct model *model, struct error *err)
{
    if (!model_is_classifier(model))
        return checkpoint_read_weights(&model->checkpoint, &head->params, err);
    struct shards shards = { 0 };
    const bool ok =
        model_fetch(model, err) && shards_open(&shards, model->folder, err) &&
        read_rows(head, head->output.weight.value, &shards, CLASSIFIER_WEIGHT, head->dim, err) &&
        read_rows(head, head->output.bias.value, &shards, CLASSIFIER_BIAS, 1, err);
    shards_close(&shards);
    return ok;
}

static json_t *label_of(const struct head *head, const struct model *model, size_t output,
                        const char *key)
{
    if (head->own_outputs)
        return json_incref(json_object_get(json_object_get(model->classifier, "id2label"), key));
    return output == TAG_OUTSIDE ? json_string("O")
                                 : json_sprintf("%c-%s", tag_is_inside(output) ? 'I' : 'B',
                                                head->labels.items[tag_type(output)]);
}

json_t *head_classifier_config(const struct head *head, const struct model *model)
{
    json_t *labels = json_object(), *ids = json_object();
    for (size_t output = 0; output < head->output.out; output++) {
        char key[24];
        snprintf(key, sizeof key, "%zu", output);
        json_t *label = label_of(head, model, output, key);
        if (label)
            json_put(&ids, json_string_value(label), json_integer((json_int_t)output));
        json_put(&labels, key, label);
    }
    return json_pack("{so so ss}", "id2label", labels, "label2id", ids, POOLING_KEY,
                     head->first_piece ? "first" : "mean");
}
