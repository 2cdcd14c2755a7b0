/* exner score: compare two labelled files. */
#include "cli/cli.h"
#include "data/read.h"
#include "report/scores.h"

#include <stdlib.h>
#include <string.h>

static const struct option_spec score_options[] = {
    { "strict", OPTION_SWITCH, 0, .help = "a span must open with B-; else conlleval's rule" },
    { 0 },
};

/* Spans are compared by their letters, so the files may cut the same text into different words. */
static bool tally_pair(struct tally *tallies, const struct sentence *a, const struct sentence *b,
                       struct error *err)
{
    struct char_list letters[2] = { 0 };
    struct span_list spans[2] = { 0 };
    if (sentence_squeeze(&letters[0], &spans[0], a, err) &&
        sentence_squeeze(&letters[1], &spans[1], b, err)) {
        if (strcmp(letters[0].items, letters[1].items) != 0)
            error_set(err, ERROR_INPUT,
                      "%s:%zu: this sentence's words differ from those at %s:%zu; give both files "
                      "the same text in the same order",
                      b->file, b->line, a->file, a->line);
        tally_sentence(tallies, spans[0].items, spans[0].count, spans[1].items, spans[1].count);
    }
    for (size_t i = 0; i < 2; i++) {
        free(letters[i].items);
        free(spans[i].items);
    }
    return !err->failed;
}

static bool tally_files(struct tally *tallies, const struct corpus *gold,
                        const struct corpus *predicted, char *const paths[2], struct error *err)
{
    for (size_t i = 0; i < min_size(gold->count, predicted->count); i++)
        if (!tally_pair(tallies, &gold->items[i], &predicted->items[i], err))
            return false;
    if (gold->count != predicted->count)
        return error_set(err, ERROR_INPUT,
                         "%s: %zu sentences, but %s has %zu; give both files the same ones",
                         paths[1], predicted->count, paths[0], gold->count);
    return true;
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    const bool strict = *(const bool *)state;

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
    .flags = { { .specs = score_options } },
    .state_size = sizeof(bool),
    .run = run,
};
