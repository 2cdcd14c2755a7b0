/* exner encode: token ids, offsets and hidden states of each line. */
#include "base/text.h"
#include "bert/encoder.h"
#include "bert/model.h"
#include "cli/compute.h"
#include "cli/input.h"

#include <stdlib.h>
#include <string.h>

struct encode {
    const char *model_name;
    size_t layer;
    bool ids_only;

    struct model model;
    struct encoder encoder;
};

#define FIELD(name) offsetof(struct encode, name)

/* clang-format off */
static const struct option_spec encode_options[] = {
    { "model", OPTION_TEXT, FIELD(model_name), STOCK_MODEL,
      "checkpoint, Hugging Face folder or hub name", .placeholder = "MODEL" },
    { "layer", OPTION_COUNT, FIELD(layer), .help = "from 1; by default the last",
      .min = 1, .max = 1024 },
    { "ids-only", OPTION_SWITCH, FIELD(ids_only), .help = "leave out the vectors" },
    { 0 },
};
/* clang-format on */

/* The whole line goes to the tokenizer, as in Hugging Face; it is not cut into words first. */
static bool tokenise(struct piece_list *pieces, struct tokens *tokens, const char *text,
                     const struct tokenizer *tokenizer, struct arena *arena, struct error *err)
{
    const struct piece cls = { .id = tokenizer->special.start },
                       sep = { .id = tokenizer->special.end };
    if (!list_push(pieces, cls, err) || !tokenizer_split(tokenizer, pieces, text, err) ||
        !list_push(pieces, sep, err))
        return false;
    tokens->n_ids = pieces->count;
    tokens->ids = arena_alloc(arena, pieces->count, sizeof *tokens->ids, err);
    for (size_t i = 0; tokens->ids && i < pieces->count; i++)
        tokens->ids[i] = pieces->items[i].id;
    return tokens->ids != NULL;
}

/* Only numbers, and very many, so they are printed as they come. */
static void write_record(const char *text, const struct piece_list *pieces, const float *states,
                         size_t dim)
{
    fputs("{\"ids\": [", stdout);
    for (size_t i = 0; i < pieces->count; i++)
        printf("%s%u", i ? ", " : "", pieces->items[i].id);
    fputs("], \"offsets\": [[0, 0]", stdout);
    for (size_t i = 1, byte = 0, start = 0; i + 1 < pieces->count; i++) {
        const struct piece piece = pieces->items[i];
        start += text_count_code_points(text + byte, piece.start - byte);
        byte = piece.start;
        printf(", [%zu, %zu]", start,
               start + text_count_code_points(text + byte, piece.end - byte));
    }
    fputs(states ? ", [0, 0]], \"vectors\": [" : ", [0, 0]", stdout);
    for (size_t i = 0; states && i < pieces->count; i++) {
        for (size_t j = 0; j < dim; j++)
            printf("%s%.9g", j ? ", " : i ? ", [" : "[", (double)states[i * dim + j]);
        putchar(']');
    }
    puts("]}");
}

static bool encode_lot(void *context, const struct corpus *lines, struct error *err)
{
    struct encode *encode = context;
    struct arena arena = { 0 };
    struct piece_list *pieces = arena_alloc(&arena, lines->count, sizeof *pieces, err);
    struct encoding *encodings = arena_alloc(&arena, lines->count, sizeof *encodings, err);
    bool ok = !err->failed;
    for (size_t i = 0; ok && i < lines->count; i++)
        ok = tokenise(&pieces[i], &encodings[i].tokens, lines->items[i].text,
                      &encode->model.tokenizer, &arena, err);
    if (ok && !encode->ids_only)
        ok = encoder_run(&encode->encoder, encodings, lines->count, &arena, err);
    for (size_t i = 0; pieces && i < lines->count; i++) {
        if (ok)
            write_record(lines->items[i].text, &pieces[i], encodings[i].states[0],
                         encode->model.config.dim);
        free(pieces[i].items);
    }
    arena_free(&arena);
    return ok;
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    struct encode *encode = state;
    if (!cli_start(cli, err))
        return false;

    struct model *model = &encode->model;
    bool ok =
        cli_check_input(cli, err) && model_open(model, encode->model_name, cli->progress, err);
    if (ok && !encode->ids_only) {
        struct taps taps = { 0 };
        taps_add(&taps, encode->layer ? encode->layer : model->config.n_layers);
        ok =
            model_load(model, cli_device_for(cli, model), taps_depth(&taps), WEIGHTS_PACKED, err) &&
            encoder_init(&encode->encoder, &model->bert, taps, err);
    }
    ok = ok && cli_each_lot(cli, encode_lot, encode, err);
    encoder_free(&encode->encoder);
    model_free(model);
    return ok;
}

const struct command encode_command = {
    .name = "encode",
    .usage = "[FLAGS] [INPUT]",
    .summary = "token ids, offsets and hidden states of each line, as JSON",
    .example = "echo 'Zoë flew to Malmö' | exner encode --model bert-base-uncased --ids-only",
    .max_operands = 1,
    .reads_text = true,
    .flags = { { .specs = encode_options } },
    .state_size = sizeof(struct encode),
    .run = run,
};
