/* exner score: compare two labelled files. */
#include "cli/cli.h"
#include "data/read.h"
#include "report/scores.h"

#include <string.h>

static const struct option_spec score_options[] = {
    { "strict", OPTION_SWITCH, 0, .help = "a span must open with B-; else conlleval's rule" },
    { 0 },
};

static bool same_words(const struct sentence *a, const struct sentence *b)
{
    for (size_t i = 0; i < min_size(a->n_words, b->n_words); i++) {
        const size_t length = a->words[i].end - a->words[i].start;
        if (length != b->words[i].end - b->words[i].start ||
            memcmp(a->text + a->words[i].start, b->text + b->words[i].start, length) != 0)
            return false;
    }
    return a->n_words == b->n_words;
}

static bool tally_files(struct tally *tallies, const struct corpus *gold,
                        const struct corpus *predicted, char *const paths[2], struct error *err)
{
    for (size_t i = 0; i < min_size(gold->count, predicted->count); i++) {
        const struct sentence *a = &gold->items[i], *b = &predicted->items[i];
        if (!same_words(a, b))
            return error_set(err,
                             "%s:%zu: this sentence's words differ from those at %s:%zu; give both "
                             "files the same words in the same order",
                             b->file, b->line, a->file, a->line);
        tally_sentence(tallies, a->spans, a->n_spans, b->spans, b->n_spans);
    }
    if (gold->count != predicted->count)
        return error_set(err, "%s: %zu sentences, but %s has %zu; give both files the same ones",
                         paths[1], predicted->count, paths[0], gold->count);
    return true;
}

static bool run(struct cli *cli, struct error *err)
{
    bool strict = false;
    options_add(&cli->options, score_options, &strict);
    if (!cli_parse(cli, err))
        return false;

    const unsigned flags = strict ? READ_STRICT : 0;
    struct names types = { 0 };
    struct corpus gold = { 0 }, predicted = { 0 };
    bool ok = corpus_read(&gold, &types, cli->operands[0], &cli->reading, flags, err) &&
              corpus_read(&predicted, &types, cli->operands[1], &cli->reading,
                          flags | READ_PLAIN_TOO, err);
    struct tally *tallies = arena_alloc(&gold.arena, types.count, sizeof *tallies, err);
    ok = ok && tallies && tally_files(tallies, &gold, &predicted, cli->operands, err);
    if (ok && cli->json)
        ok = json_write_line(stdout, scores_json(tallies, 1, &types), err);
    else if (ok)
        scores_table(stdout, tallies, 1, &types);
    corpus_free(&gold);
    corpus_free(&predicted);
    names_free(&types);
    return ok;
}

const struct command score_command = {
    .name = "score",
    .usage = "GOLD PREDICTED [FLAGS]",
    .summary = "exact-span precision, recall and F1 of one labelled file against another",
    .example = "exner score test.conll predicted.conll",
    .min_operands = 2,
    .max_operands = 2,
    .reads_text = true,
    .run = run,
};
