#include "gemnet/head_load.h"

#include "base/text.h"
#include "data/reader.h"
#include "data/tags.h"
#include "store/shards.h"

#include <string.h>

#define POOLING_KEY "exner_pooling"
#define CUTS_KEY "exner_cuts"
#define MAX_OUTPUTS (4 * HEAD_LABEL_LIMIT + 1)
#define WRITE_TAGS "write its tags there, such as O, B-PER and I-PER"

static const char *label_at(const json_t *id2label, size_t output)
{
    char key[24];
    snprintf(key, sizeof key, "%zu", output);
    return json_string_value(json_object_get(id2label, key));
}

/* A label that is not understood would otherwise be taken for a type. */
static bool check_labels(const json_t *id2label, struct error *err)
{
    bool has_outside = false, has_prefixes = false;
    const char *bare = NULL;
    for (size_t i = 0; i < json_object_size(id2label); i++) {
        const char *label = label_at(id2label, i);
        if (!label || !*label || text_starts_with(label, "LABEL_"))
            return error_set(err, ERROR_MODEL, "id2label does not say what tag %zu is; " WRITE_TAGS,
                             i);
        if (strcmp(label, "O") == 0)
            has_outside = true;
        else if (tag_has_prefix(field_of(label)))
            has_prefixes = true;
        else if (!bare || !tag_is_misspelt(field_of(bare)))
            bare = label;
    }
    if (bare && (has_prefixes || tag_is_misspelt(field_of(bare))))
        return error_set(err, ERROR_MODEL,
                         "id2label has '%.40s', which is not O, B-type or I-type; write each tag "
                         "so, with O for any that is never an entity",
                         bare);
    return has_outside ||
           error_set(err, ERROR_MODEL,
                     "id2label has no tag O for the words outside entities; " WRITE_TAGS);
}

/* In BIO, IO, BIOES or BILOU. A bare type is IO's. */
static struct output_meaning read_label(struct names *types, const char *label, struct error *err)
{
    if (strcmp(label, "O") == 0)
        return (struct output_meaning){ TAG_OUTSIDE, false };
    const bool has_prefix = tag_has_prefix(field_of(label));
    const char *name = has_prefix ? label + 2 : label;
    const int prefix = has_prefix ? label[0] : 'I';
    const size_t type = names_intern(types, name, strlen(name), err);
    return (struct output_meaning){ strchr("BSU", prefix) ? tag_begin(type) : tag_inside(type),
                                    strchr("ELSU", prefix) != NULL };
}

static bool read_labels(struct head *head, const json_t *id2label, struct error *err)
{
    head->n_outputs = json_object_size(id2label);
    if (head->n_outputs > MAX_OUTPUTS)
        return error_set(err, ERROR_MODEL,
                         "id2label has %zu tags, and the limit is %d; give "
                         "another --model",
                         head->n_outputs, MAX_OUTPUTS);
    if (!check_labels(id2label, err))
        return false;
    head->meanings = arena_alloc(&head->arena, head->n_outputs, sizeof *head->meanings, err);
    for (size_t i = 0; i < head->n_outputs && !err->failed; i++)
        head->meanings[i] = read_label(&head->labels, label_at(id2label, i), err);
    if (head->labels.count == 0)
        return error_set(err, ERROR_MODEL, "id2label names no type; " WRITE_TAGS);
    return !err->failed && (head->labels.count <= HEAD_LABEL_LIMIT ||
                            error_set(err, ERROR_MODEL,
                                      "id2label has %zu types, but a head has at most %d; give "
                                      "another --model",
                                      head->labels.count, HEAD_LABEL_LIMIT));
}

/* A class of its author's own may have a CRF or more layers, and only its code says so. */
static bool check_class(const struct model *model, struct error *err)
{
    const char *stem = model->config.family->class_stem;
    const char *class =
        json_string_value(json_array_get(json_object_get(model->classifier, "architectures"), 0));
    return (text_starts_with(class, stem) && strcmp(class + strlen(stem), CLASSIFIER_CLASS) == 0) ||
           error_set(err, ERROR_MODEL,
                     "exner runs the head of %s" CLASSIFIER_CLASS ", and not that of %.80s; give "
                     "--examples to use its encoder alone",
                     stem, class);
}

static bool read_cuts(struct head *head, json_t *cuts, struct error *err)
{
    return !cuts || cuts_from_json(&head->cuts, cuts, err) ||
           error_set(err, ERROR_MODEL, CUTS_KEY " is damaged; export the tagger again");
}

bool head_open(struct head *head, const struct model *model, struct error *err)
{
    if (!model_is_classifier(model))
        return head_describe(head, &model->checkpoint, err);
    const char *pooling = json_string_value(json_object_get(model->classifier, POOLING_KEY));
    head->first_piece = !pooling || strcmp(pooling, "mean") != 0;
    head->lacks_crf = head->own_outputs = true;
    return (check_class(model, err) &&
            read_labels(head, json_object_get(model->classifier, "id2label"), err) &&
            read_cuts(head, json_object_get(model->classifier, CUTS_KEY), err)) ||
           error_prefix(err, "%s/config.json", model->folder);
}

bool head_try_open(struct head *head, const struct model *model, struct error *err)
{
    return head_open(head, model, model_is_classifier(model) ? &(struct error){ 0 } : err);
}

/* The first of the classifier's outputs that stands for a tag. A B and its I stand in for each
 * other. */
static size_t output_for(const struct head *head, size_t tag)
{
    size_t found = NOT_FOUND;
    for (size_t i = 0; i < head->n_outputs; i++) {
        const size_t own = head->meanings[i].tag;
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

static json_t *label_of(const struct head *head, const struct model *model, size_t output)
{
    if (head->own_outputs)
        return json_string(label_at(json_object_get(model->classifier, "id2label"), output));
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
        json_t *label = label_of(head, model, output);
        if (label)
            json_put(&ids, json_string_value(label), json_integer((json_int_t)output));
        json_put(&labels, key, label);
    }
    json_t *config = json_pack("{so so ss}", "id2label", labels, "label2id", ids, POOLING_KEY,
                               head->first_piece ? "first" : "mean");
    if (head->cuts.patterns.count > 0)
        json_put(&config, CUTS_KEY, cuts_json(&head->cuts));
    return config;
}
