/* exner check: what was read from a labelled file, and what looks wrong in it. */
#include "bert/model.h"
#include "cli/cli.h"
#include "data/review.h"
#include "report/terminal.h"

#include <string.h>

struct check {
    const char *model_name;
    size_t max_length;

    enum input_format format;
    struct corpus corpus;
    struct names types;
    struct mention_index mentions;
    struct warnings warnings;
    struct error *err; /* for keep_warning() */
};

#define FIELD(name) offsetof(struct check, name)

/* clang-format off */
static const struct option_spec check_options[] = {
    { "model", OPTION_TEXT, FIELD(model_name),
      .help = "count length in its word pieces; by default, in words", .placeholder = "MODEL" },
    { "max-length", OPTION_COUNT, FIELD(max_length), "64",
      "the length limit, as in train", .min = 1, .max = TEXT_LIMIT },
    { 0 },
};
/* clang-format on */

static void keep_warning(void *context, const char *message)
{
    struct check *check = context;
    warnings_add(&check->warnings, message, check->err);
}

/* Without a model, words stand in for pieces: there are never more of them. */
static bool review_lengths(struct check *check, const struct cli *cli, struct error *err)
{
    struct model model = { 0 };
    const struct progress progress = { .update = cli->quiet ? NULL : terminal_progress };
    struct finding finding = { 0 };
    bool ok = !check->model_name || model_open(&model, check->model_name, progress, err);
    for (size_t i = 0; ok && i < check->corpus.count; i++) {
        const struct sentence *sentence = &check->corpus.items[i];
        struct arena arena = { 0 };
        struct tokens tokens = { .n_ids = sentence->n_words + 2 };
        ok = !check->model_name ||
             tokenizer_sentence(&model.tokenizer, &tokens, sentence, &arena, err);
        if (ok && tokens.n_ids - 2 > check->max_length)
            finding_add(&finding, &check->warnings, err, "line %zu has %zu", sentence->line,
                        tokens.n_ids - 2);
        arena_free(&arena);
    }
    model_free(&model);
    char what[128];
    snprintf(what, sizeof what, "sentences longer than %zu %s, which training splits",
             check->max_length, check->model_name ? "word pieces" : "words");
    return finding_report(&finding, what, &check->warnings, err);
}

static bool review_second_file(struct check *check, const char *path,
                               const struct read_settings *reading, struct error *err)
{
    struct corpus other = { 0 };
    struct names types = { 0 };
    const bool ok = corpus_read(&other, &types, path, reading, READ_PLAIN_TOO, err) &&
                    review_overlap(&check->warnings, &check->corpus, &other, err);
    corpus_free(&other);
    names_free(&types);
    return ok;
}

static size_t count_mentions(const struct check *check, size_t type)
{
    return check->mentions.starts[type + 1] - check->mentions.starts[type];
}

static json_t *report_json(const struct check *check)
{
    json_t *types = json_object(), *warnings = json_array();
    for (size_t type = 0; type < check->types.count; type++)
        json_put(&types, check->types.items[type],
                 json_integer((json_int_t)count_mentions(check, type)));
    for (size_t i = 0; i < check->warnings.lines.count; i++)
        json_push(&warnings, json_string(check->warnings.lines.items[i]));
    return json_pack("{ss sI sI so so}", "format", input_format_names[check->format], "sentences",
                     (json_int_t)check->corpus.count, "entities",
                     (json_int_t)corpus_count_spans(&check->corpus), "types", types, "warnings",
                     warnings);
}

static void write_line(const char *text)
{
    terminal_write(stdout, text, strlen(text));
    putchar('\n');
}

static void write_report(const struct check *check)
{
    printf("format     %s\nsentences  %zu\nentities   %zu\n\nentities  type\n",
           input_format_names[check->format], check->corpus.count,
           corpus_count_spans(&check->corpus));
    for (size_t type = 0; type < check->types.count; type++) {
        printf("%8zu  ", count_mentions(check, type));
        write_line(check->types.items[type]);
    }
    fputs(check->warnings.lines.count ? "\n" : "\nNothing looks wrong.\n", stdout);
    for (size_t i = 0; i < check->warnings.lines.count; i++) {
        fputs("warning: ", stdout);
        write_line(check->warnings.lines.items[i]);
    }
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    struct check *check = state;
    check->err = err;

    struct read_settings reading = cli->reading;
    reading.warn = keep_warning;
    reading.context = check;
    struct corpus *corpus = &check->corpus;
    check->format = corpus_read_format(corpus, &check->types, cli->operands[0], &reading, 0, err);
    bool ok =
        !err->failed &&
        mention_index_build(&check->mentions, corpus, check->types.count, &corpus->arena, err) &&
        (check->types.count > 0 || warnings_add(&check->warnings, "no entity is marked", err)) &&
        review_types(&check->warnings, &check->mentions, &check->types, err) &&
        review_labels(&check->warnings, corpus, &check->types, err) &&
        review_lengths(check, cli, err) &&
        (cli->n_operands < 2 || review_second_file(check, cli->operands[1], &reading, err));
    if (ok && cli->json)
        ok = json_write_line(stdout, report_json(check), err);
    else if (ok)
        write_report(check);
    warnings_free(&check->warnings);
    corpus_free(corpus);
    names_free(&check->types);
    return ok;
}

const struct command check_command = {
    .name = "check",
    .usage = "FILE [SECOND_FILE] [FLAGS]",
    .summary = "what was read from a labelled file, and what looks wrong",
    .example = "exner check test.conll train.conll   # also counts test sentences that train has",
    .min_operands = 1,
    .max_operands = 2,
    .reads_text = true,
    .flags = { { .specs = check_options } },
    .state_size = sizeof(struct check),
    .run = run,
};
