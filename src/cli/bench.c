/* exner bench: the speed of the whole encoder on a corpus. Tokenising and loading are not timed,
 * and one batch runs before the clock starts. */
#include "base/threads.h"
#include "bert/encoder.h"
#include "bert/model.h"
#include "cli/compute.h"
#include "data/read.h"

#define WARM_UP_SENTENCES ((size_t)32)
#define BULK_SENTENCES ((size_t)1024)

enum job { JOB_BULK, JOB_SINGLE, JOB_TRAIN };
static const char *const job_names[] = { "bulk", "single", "train", NULL };

struct bench {
    struct option_files inputs;
    const char *model_name;
    size_t job, batch, limit, seed;
    bool random_weights;

    struct model model;
    struct encoding *sentences;
    size_t count;
    struct encoder encoder; /* for bulk and single */
    struct bert_pass pass;  /* for train */
    size_t steps;
    struct arena arena;
};

#define FIELD(name) offsetof(struct bench, name)

/* clang-format off */
static const struct option_spec bench_options[] = {
    { "input", OPTION_FILES, FIELD(inputs), .help = "a corpus, or lines of text" },
    { "job", OPTION_CHOICE, FIELD(job), "bulk",
      "in batches, a sentence at a time, or training", .choices = job_names },
    { "batch", OPTION_COUNT, FIELD(batch), "32", "sentences in a step of training",
      .min = 1, .max = 65536 },
    { "model", OPTION_TEXT, FIELD(model_name), STOCK_MODEL,
      "checkpoint, Hugging Face folder or hub name", .placeholder = "MODEL" },
    { "random-weights", OPTION_SWITCH, FIELD(random_weights), .help = "needs only a config.json" },
    { "limit", OPTION_COUNT, FIELD(limit), .help = "only the first N sentences",
      .min = 1, .max = 1e12 },
    { "seed", OPTION_COUNT, FIELD(seed), "1", "of dropout and random weights", .max = UINT32_MAX },
    { 0 },
};
/* clang-format on */

static bool load_sentences(struct bench *bench, const struct cli *cli, struct error *err)
{
    struct corpus corpus = { 0 };
    struct names types = { 0 };
    for (size_t i = 0; i < bench->inputs.count && !err->failed; i++)
        corpus_read(&corpus, &types, bench->inputs.items[i], &cli->reading, READ_PLAIN_TOO, err);
    bench->count = bench->limit ? min_size(bench->limit, corpus.count) : corpus.count;
    bench->sentences = arena_alloc(&bench->arena, bench->count, sizeof *bench->sentences, err);
    const size_t window = bert_window(&bench->model.config);
    for (size_t i = 0; i < bench->count && corpus.items && !err->failed; i++) {
        const struct sentence *sentence = &corpus.items[i];
        struct tokens *tokens = &bench->sentences[i].tokens;
        if (tokenizer_sentence(&bench->model.tokenizer, tokens, sentence, &bench->arena, err) &&
            tokens->n_ids > window)
            error_set(err, ERROR_INPUT,
                      "%s:%zu: %zu tokens, past the model's %zu; time shorter sentences",
                      sentence->file, sentence->line, tokens->n_ids, window);
    }
    corpus_free(&corpus);
    names_free(&types);
    return !err->failed;
}

static size_t count_tokens(const struct bench *bench, size_t first, size_t end)
{
    size_t count = 0;
    for (size_t i = first; i < min_size(end, bench->count); i++)
        count += bench->sentences[i].tokens.n_ids;
    return count;
}

static bool prepare(struct bench *bench, const struct device *dev, struct error *err)
{
    struct bert *bert = &bench->model.bert;
    const struct bert_config *config = &bench->model.config;
    const enum weight_form form = bench->job == JOB_TRAIN ? WEIGHTS_PLAIN : WEIGHTS_PACKED;
    if (bench->random_weights
            ? !bert_init(bert, dev, config, form, err) || !bert_randomize(bert, bench->seed, err)
            : !model_load(&bench->model, dev, config->n_layers, form, err))
        return false;
    if (bench->job != JOB_TRAIN)
        return encoder_init(&bench->encoder, bert, (struct taps){ { config->n_layers }, 1 }, err);

    size_t most = 0;
    for (size_t i = 0; i < bench->count; i += bench->batch)
        most = max_size(most, count_tokens(bench, i, i + bench->batch));
    bert_pass_init(&bench->pass, bert, (struct batch_limits){ most, bench->batch, 1 }, err);
    bench->pass.hidden_dropout = bench->pass.attention_dropout = 0.1f;
    return params_start_training(&bert->params, err);
}

/* The loss is the mean square of the hidden states. */
static void train_step(struct bench *bench, struct encoding *sentences, size_t count,
                       struct error *err)
{
    struct bert_pass *pass = &bench->pass;
    struct bert *bert = &bench->model.bert;
    batch_clear(&pass->batch);
    batch_begin_part(&pass->batch, bench->seed + ++bench->steps);
    for (const struct encoding *s = sentences; s < sentences + count; s++)
        batch_copy(&pass->batch, s->tokens.ids, s->tokens.n_ids);
    const size_t n = pass->batch.n_tokens * bert->config.dim;
    bert->dev->scale(bert->dev, pass->gradient, bert_forward(pass), 2.0f / (float)n, n);
    bert_backward(pass);
    params_step(&bert->params,
                (struct adamw){ 5e-5f, 0.9f, 0.999f, 1e-8f, 0.01f, 1.0f, bench->steps });
    params_grad_norm(&bert->params, err); /* waits for the device, as `train` does each step */
}

/* As for tagging, the states stay on the device. */
static void encode(struct bench *bench, struct encoding *sentences, size_t count, struct error *err)
{
    struct resident_states states = { 0 };
    encoder_start(&bench->encoder, sentences, count, &states, err);
    resident_states_check(&states, err);
    resident_states_free(&states);
}

static bool run_job(struct bench *bench, size_t count, struct progress progress, struct error *err)
{
    const size_t sizes[] = {
        [JOB_BULK] = BULK_SENTENCES, [JOB_SINGLE] = 1, [JOB_TRAIN] = bench->batch
    };
    for (size_t i = 0, size; i < count && !err->failed; i += size) {
        size = min_size(sizes[bench->job], count - i);
        (bench->job == JOB_TRAIN ? train_step : encode)(bench, bench->sentences + i, size, err);
        progress_report(progress, "timing", (double)(i + size), (double)count, err);
    }
    return !err->failed;
}

static bool measure(struct bench *bench, const struct cli *cli, struct error *err)
{
    size_t warm_up = bench->job == JOB_TRAIN ? bench->batch : WARM_UP_SENTENCES;
    while (bench->job == JOB_BULK && warm_up < bench->count &&
           count_tokens(bench, 0, warm_up) < cli->dev->batch_tokens)
        warm_up += WARM_UP_SENTENCES;
    if (!run_job(bench, min_size(warm_up, bench->count), (struct progress){ 0 }, err))
        return false;
    const double start = clock_seconds();
    if (!run_job(bench, bench->count, cli->progress, err))
        return false;
    const double seconds = clock_seconds() - start;

    double flops = 0;
    for (size_t i = 0; i < bench->count; i++)
        flops += bert_flops(&bench->model.config, bench->sentences[i].tokens.n_ids);
    const size_t tokens = count_tokens(bench, 0, bench->count), threads = threads_count();
    const double gflops = (bench->job == JOB_TRAIN ? 3 : 1) * flops / seconds / 1e9;
    const double rate = (double)tokens / seconds, peak = cli->dev->peak_gflops(cli->dev, err);
    if (err->failed)
        return false;
    if (cli->json)
        return json_write_line(
            stdout,
            json_pack("{ss sf sf sf sI sI sf sI ss ss}", "job", job_names[bench->job],
                      "tokens_per_second", rate, "gflops", gflops, "peak_gflops", peak, "sentences",
                      (json_int_t)bench->count, "tokens", (json_int_t)tokens, "seconds", seconds,
                      "threads", (json_int_t)threads, "device", cli_describe_device(cli),
                      "precision", precision_names[cli->dev->precision]),
            err);
    printf("%s: %.0f tokens/s, %.1f GFLOP/s, %.0f%% of the peak of %.1f (%zu tokens; %s, %s, %zu "
           "threads)\n",
           job_names[bench->job], rate, gflops, 100 * gflops / peak, peak, tokens,
           cli_describe_device(cli), precision_names[cli->dev->precision], threads);
    return true;
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    struct bench *bench = state;
    cli->compute.training = bench->job == JOB_TRAIN;
    if (!cli_start(cli, err) || !options_require(&cli->options, "input", err))
        return false;
    bool ok = (bench->random_weights ? model_open_shape : model_open)(
        &bench->model, bench->model_name, cli->progress, err);
    if (ok) {
        cli->dev = cli_device_for(cli, &bench->model);
        ok = load_sentences(bench, cli, err) && prepare(bench, cli->dev, err) &&
             measure(bench, cli, err);
    }
    bert_pass_free(&bench->pass);
    encoder_free(&bench->encoder);
    model_free(&bench->model);
    arena_free(&bench->arena);
    return ok;
}

const struct command bench_command = {
    .name = "bench",
    .usage = "--input FILE [FLAGS]",
    .summary = "measure the encoder's speed on a corpus",
    .example = "exner bench --job train --input examples/news.txt --limit 256",
    .reads_text = true,
    .flags = { { .specs = bench_options } },
    .state_size = sizeof(struct bench),
    .run = run,
};
