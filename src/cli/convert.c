/* exner convert: rewrite a labelled file in another format. */
#include "cli/input.h"
#include "data/census.h"
#include "data/write.h"
#include "report/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum target { TO_CONLL, TO_JSONL, TO_MARKED };
static const char *const target_names[] = { "conll", "jsonl", "marked", NULL };

static const struct option_spec convert_options[] = {
    { "to", OPTION_CHOICE, 0, .help = "only jsonl holds everything", .choices = target_names },
    { 0 },
};

/* Whether a single space, and nothing else, lies between each word and the next. */
static bool is_spaced_words(const struct sentence *sentence)
{
    for (size_t i = 1; i < sentence->n_words; i++) {
        const size_t end = sentence->words[i - 1].end;
        if (sentence->words[i].start != end + 1 || sentence->text[end] != ' ')
            return false;
    }
    return true;
}

/* As in [Maren](person)'s. In columns, the words would then show a scorer where the mark ends. */
static bool is_cut_at_marks(struct sentence sentence, struct error *err)
{
    sentence.n_spans = 0;
    return sentence.is_raw && !marked_keeps_words(&sentence, err);
}

static void warn_of_loss(const struct cli *cli, const char *file, const char *what, size_t count)
{
    if (count > 0 && !cli->quiet)
        terminal_note("warning: %s: sentences %s: %zu; --to jsonl keeps everything", file, what,
                      count);
}

/* Before anything is written: a change to an entity is refused, and one to the text is counted. */
static bool check_target(const struct cli *cli, enum target target, const struct corpus *corpus,
                         const struct names *types, struct error *err)
{
    size_t n_respaced = 0, n_recut = 0, n_telling = 0;
    for (size_t i = 0; i < corpus->count && target != TO_JSONL; i++) {
        const struct sentence *sentence = &corpus->items[i];
        struct error cause = { 0 };
        if (!(target == TO_CONLL ? conll_can_hold : marked_can_hold)(sentence, types, &cause))
            return error_set(err, ERROR_INPUT,
                             "%s:%zu: %s cannot hold this: %s; change that, or use --to jsonl",
                             sentence->file, sentence->line, target_names[target], cause.message);
        n_respaced +=
            strpbrk(sentence->text, "\t\r\n") || (target == TO_CONLL && !is_spaced_words(sentence));
        n_recut += target == TO_MARKED && !marked_keeps_words(sentence, err);
        n_telling += target == TO_CONLL && is_cut_at_marks(*sentence, err);
    }
    if (err->failed)
        return false;
    const char *file = corpus->items[0].file;
    warn_of_loss(cli, file,
                 target == TO_CONLL ? "that keep their words but not their spacing"
                                    : "whose line breaks and tabs become spaces",
                 n_respaced);
    warn_of_loss(cli, file, "that will be cut into other words when read again", n_recut);
    warn_of_loss(cli, file, "with a word cut at a mark, on which eval would score too high",
                 n_telling);
    return true;
}

static bool write_corpus(FILE *out, enum target target, const struct corpus *corpus,
                         const struct names *types, struct error *err)
{
    for (size_t i = 0; i < corpus->count && !err->failed; i++) {
        const struct sentence *sentence = &corpus->items[i];
        if (target == TO_JSONL)
            write_jsonl(out, sentence, sentence->spans, sentence->n_spans, types, err);
        else
            (target == TO_CONLL ? write_conll : write_marked)(out, sentence, sentence->spans,
                                                              sentence->n_spans, types);
    }
    return !err->failed;
}

/* A file gets control characters as they are, and a terminal must not. */
static void show_lines(const char *text, size_t size)
{
    for (size_t at = 0, length; at < size; at += length + 1) {
        length = strcspn(text + at, "\n");
        terminal_write(stdout, text + at, length);
        putchar('\n');
    }
}

static void warn_if_unmarked(const char *text, size_t size, struct error *err)
{
    struct census census = { 0 };
    struct char_list line = { 0 };
    for (size_t at = 0; at < size && !err->failed; at += line.count) {
        line.count = 0;
        if (char_list_append(&line, text + at, strcspn(text + at, "\n") + 1, err))
            census_add_written(&census, line.items, err);
    }
    if (!err->failed && !census_reads_as_marked(&census))
        terminal_note("warning: " LOOKS_UNMARKED);
    census_free(&census);
    free(line.items);
}

static bool write_out(const struct cli *cli, enum target target, const struct corpus *corpus,
                      const struct names *types, struct error *err)
{
    const bool is_shown = isatty(STDOUT_FILENO);
    if (!is_shown && (target != TO_MARKED || cli->quiet))
        return write_corpus(stdout, target, corpus, types, err);
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return error_out_of_memory(err);
    write_corpus(out, target, corpus, types, err);
    if (fclose(out) != 0)
        error_out_of_memory(err);
    if (!err->failed && is_shown) {
        show_lines(text, size);
    } else if (!err->failed) {
        warn_if_unmarked(text, size, err);
        fwrite(text, 1, size, stdout);
    }
    free(text);
    return !err->failed;
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    if (!cli->json && !options_require(&cli->options, "to", err))
        return false;
    const enum target target =
        options_given(&cli->options, "to") ? (enum target) * (const size_t *)state : TO_JSONL;
    if (cli->json && target != TO_JSONL)
        return error_set(err, ERROR_USAGE, "--json means --to jsonl, so give only one of them");

    struct corpus corpus = { 0 };
    struct names types = { 0 };
    const bool ok = corpus_read(&corpus, &types, cli_input(cli), &cli->reading, 0, err) &&
                    check_target(cli, target, &corpus, &types, err) &&
                    write_out(cli, target, &corpus, &types, err);
    corpus_free(&corpus);
    names_free(&types);
    return ok;
}

const struct command convert_command = {
    .name = "convert",
    .usage = "FILE --to conll|jsonl|marked [FLAGS]",
    .summary = "rewrite a labelled file in another format",
    .example = "exner convert examples/support.txt --to jsonl > support.jsonl",
    .min_operands = 1,
    .max_operands = 1,
    .reads_text = true,
    .flags = { { .specs = convert_options } },
    .state_size = sizeof(size_t),
    .run = run,
};
