#include "bert/name_head.h"

#include "base/text.h"
#include "bert/model.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define MAX_NAME_PIECES ((size_t)64)

bool name_head_init(struct name_head *head, const struct device *dev, size_t dim, size_t layer,
                    struct error *err)
{
    *head = (struct name_head){ .dim = dim,
                                .layer = layer,
                                .kinds = { .in = dim, .out = dim + 1 },
                                .places = { .in = dim, .out = NAME_HEAD_PLACES },
                                .params.memory.dev = dev };
    const struct param views[] = {
        { "names.kinds.weight", dim + 1, dim, .tensor = &head->kinds.weight },
        { "names.kinds.bias", 0, dim + 1, .tensor = &head->kinds.bias },
        { "names.places.weight", NAME_HEAD_PLACES, dim, .tensor = &head->places.weight },
        { "names.places.bias", 0, NAME_HEAD_PLACES, .tensor = &head->places.bias },
        { "names.centre", 0, dim, .tensor = &head->centre },
    };
    for (size_t i = 0; i < COUNT(views); i++)
        params_add(&head->params, views[i], err);
    return !err->failed && params_allocate(&head->params, err);
}

static bool is_capital(int32_t code)
{
    return utf8proc_category(code) == UTF8PROC_CATEGORY_LU;
}

static bool is_small(int32_t code)
{
    return utf8proc_category(code) == UTF8PROC_CATEGORY_LL;
}

/* The name as plain words, in small letters. A capital starts a word after a small letter, and
 * before one: `PublicCorp`, `HTTPServer`. */
static bool spell_out(struct char_list *words, const char *name, struct error *err)
{
    const size_t length = strlen(name);
    int32_t before = 0;
    words->count = 0;
    for (size_t at = 0; at < length;) {
        const int32_t code = text_next(name, length, &at);
        const int32_t after = at < length ? text_next(name, length, &(size_t){ at }) : 0;
        const bool starts_word =
            is_capital(code) && (is_small(before) || (is_capital(before) && is_small(after)));
        utf8proc_uint8_t plain[4];
        const utf8proc_ssize_t size = utf8proc_encode_char(
            code < 0x80 && ispunct(code) ? ' ' : utf8proc_tolower(code), plain);
        if ((starts_word && !char_list_append(words, " ", 1, err)) ||
            !char_list_append(words, (const char *)plain, (size_t)size, err))
            return false;
        before = code;
    }
    return true;
}

/* mean [dim] += the mean embedding of the name's pieces. `row` is room for one. */
static bool add_embedding(float *mean, float *row, const struct model *model, const char *name,
                          struct error *err)
{
    const struct device *dev = model->bert.dev;
    const size_t dim = model->config.dim;
    struct char_list words = { 0 };
    struct piece_list pieces = { 0 };
    if (spell_out(&words, name, err))
        tokenizer_split_words(&model->tokenizer, &pieces, words.items, 0, words.count, err);
    const size_t count = min_size(pieces.count, MAX_NAME_PIECES);
    for (size_t i = 0; i < count && !err->failed; i++)
        if (bert_need_words(&model->bert, &pieces.items[i].id, 1, err) &&
            device_download(dev, row, model->bert.embeddings.words.value + pieces.items[i].id * dim,
                            dim * sizeof *row, err))
            for (size_t j = 0; j < dim; j++)
                mean[j] += row[j] / (float)count;
    free(words.items);
    free(pieces.items);
    return !err->failed;
}

bool name_head_start(struct model *model, const struct names *names, struct error *err)
{
    const struct name_head *head = &model->name_head;
    const struct device *dev = model->bert.dev;
    struct arena arena = { 0 };
    float *sum = arena_alloc(&arena, 2 * head->dim, sizeof *sum, err);
    for (size_t i = 0; sum && i < names->count && !err->failed; i++)
        add_embedding(sum, sum + head->dim, model, names->items[i], err);
    if (!err->failed) {
        dev->upload(dev, head->centre.value, sum, head->dim * sizeof *sum);
        dev->scale(dev, head->centre.value, head->centre.value, 1 / (float)names->count, head->dim);
        dev->add_diagonal(dev, head->kinds.weight.value, NULL, 1, head->dim);
    }
    arena_free(&arena);
    return !err->failed;
}

bool name_head_keys(float *keys, const struct model *model, const char *const *names, size_t count,
                    struct error *err)
{
    const struct device *dev = model->bert.dev;
    const size_t dim = model->config.dim;
    struct arena arena = { 0 };
    float *centre = arena_alloc(&arena, 2 * dim, sizeof *centre, err);
    if (centre)
        device_download(dev, centre, model->name_head.centre.value, dim * sizeof *centre, err);
    for (size_t i = 0; centre && i < count && !err->failed; i++, keys += dim + 1) {
        memset(keys, 0, (dim + 1) * sizeof *keys);
        add_embedding(keys, centre + dim, model, names[i], err);
        float squares = 1e-12f;
        for (size_t j = 0; j < dim; j++) {
            keys[j] -= centre[j];
            squares += keys[j] * keys[j];
        }
        for (size_t j = 0; j < dim; j++)
            keys[j] /= sqrtf(squares);
    }
    arena_free(&arena);
    return !err->failed;
}

bool name_pass_alloc(struct name_pass *pass, size_t dim, struct device_arena *memory,
                     struct error *err)
{
    const size_t n = pass->n_words;
    pass->x = device_floats(memory, n * dim, err);
    pass->inverse = device_floats(memory, n, err);
    pass->kinds = device_floats(memory, n * (dim + 1), err);
    pass->type_scores = device_floats(memory, n * pass->n_keys, err);
    pass->place_scores = device_floats(memory, n * NAME_HEAD_PLACES, err);
    return !err->failed;
}

/* Each state is scaled to a mean square of 1, so that one learning rate suits any encoder. */
void name_head_forward(const struct name_head *head, const struct name_pass *p)
{
    const struct device *dev = head->params.memory.dev;
    const size_t n = p->n_words, dim = head->dim;
    dev->unit_forward(dev, p->x, p->inverse, n, dim);
    dev->scale(dev, p->x, p->x, sqrtf((float)dim), n * dim);
    dev->linear_forward(dev, p->kinds, p->x, &head->kinds, n);
    dev->linear_forward(dev, p->place_scores, p->x, &head->places, n);
    dots_forward(dev, p->type_scores, p->kinds, p->keys, n, p->n_keys, dim + 1);
}

void name_head_backward(const struct name_head *head, const struct name_pass *p, float *dx)
{
    const struct device *dev = head->params.memory.dev;
    const size_t n = p->n_words, dim = head->dim;
    const float root = sqrtf((float)dim);
    dev->gemm(dev, p->kinds, p->type_scores, p->keys,
              (struct gemm){ .m = n, .n = dim + 1, .k = p->n_keys });
    dev->linear_backward(dev, dx, p->kinds, p->x, &head->kinds, n, false);
    dev->linear_backward(dev, dx, p->place_scores, p->x, &head->places, n, true);
    dev->scale(dev, dx, dx, root, n * dim);
    dev->scale(dev, p->x, p->x, 1 / root, n * dim);
    dev->unit_backward(dev, dx, p->x, p->inverse, n, dim);
}
