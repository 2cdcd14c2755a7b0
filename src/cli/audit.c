/* exner audit: how good a set of examples is, with no test set. */
#include "cli/compute.h"
#include "cli/input.h"
#include "cli/tagging.h"
#include "report/audit_record.h"
#include "report/scores.h"
#include "report/terminal.h"

#include <stdlib.h>
#include <string.h>

struct usage {
    size_t example, entities; /* of the INPUT, that credit it */
};

struct review {
    struct tagging_flags flags;
    size_t limit;
    struct listing listing;
    struct audit audit;
    struct usage *usage; /* for each example; NULL if there is no INPUT */
    size_t n_entities;
};

#define FIELD(name) offsetof(struct review, name)

/* clang-format off */
static const struct option_spec audit_options[] = {
    { "limit", OPTION_COUNT, FIELD(limit),
      .help = "most rows of each list; by default 20, or with --json all", .min = 1, .max = 1e12 },
    { 0 },
};
/* clang-format on */

/* No example was removed, so ids count from 1 with no gap. */
static bool count_usage(void *context, const struct corpus *lines, struct error *err)
{
    struct review *review = context;
    exner_result *result = tagger_tag(review->flags.tagger, lines->items, lines->count, err);
    const exner_entity *entity;
    const exner_contribution *c;
    for (size_t line = 0; result && line < lines->count; line++)
        for (size_t e = 0; (entity = exner_entity_at(result, line, e)); e++, review->n_entities++) {
            size_t credited[MAX_CREDITS], count = 0;
            for (size_t i = 0; (c = exner_contribution_at(entity, i)); i++)
                number_in_order(credited, &count, c->example - 1);
            for (size_t i = 0; i < count; i++)
                review->usage[credited[i]].entities++;
        }
    result_free(result);
    return !err->failed;
}

static int most_used_first(const void *left, const void *right)
{
    const struct usage *a = left, *b = right;
    if (a->entities != b->entities)
        return a->entities > b->entities ? -1 : 1;
    return (a->example > b->example) - (a->example < b->example);
}

static bool measure_usage(struct review *review, const struct cli *cli, struct error *err)
{
    const size_t n = review->listing.examples.corpus.count;
    if (!(review->usage = arena_alloc(&review->audit.arena, n, sizeof *review->usage, err)) ||
        !cli_each_lot(cli, count_usage, review, err))
        return false;
    for (size_t i = 0; i < n; i++)
        review->usage[i].example = i;
    qsort(review->usage, n, sizeof *review->usage, most_used_first);
    return true;
}

static json_t *review_json(const struct review *review)
{
    const struct dataset *all = &review->listing.examples;
    json_t *json = audit_json(&review->audit, &review->listing, review->limit, false);
    if (!review->usage)
        return json;
    json_t *usage = json_array();
    for (size_t i = 0; i < min_size(review->limit, all->corpus.count); i++) {
        json_t *item = example_json(&all->corpus.items[review->usage[i].example]);
        json_put(&item, "used", json_integer((json_int_t)review->usage[i].entities));
        json_push(&usage, item);
    }
    json_put(&json, "entities", json_integer((json_int_t)review->n_entities));
    json_put(&json, "usage", usage);
    return json;
}

static void write_example(const struct sentence *example, const struct names *types)
{
    const struct span_list marks = { (struct span *)example->spans, example->n_spans, 0 };
    terminal_write(stdout, example->file, strlen(example->file));
    printf(":%zu  ", example->line);
    terminal_entities(stdout, example, &marks, types, false);
}

static void write_span(const struct sentence *example, struct span span, const struct names *types,
                       const char *if_empty)
{
    if (span.end == span.first) {
        fputs(if_empty, stdout);
        return;
    }
    const size_t start = example->words[span.first].start;
    putchar('[');
    terminal_write(stdout, example->text + start, example->words[span.end - 1].end - start);
    fputs("](", stdout);
    terminal_write(stdout, types->items[span.type], strlen(types->items[span.type]));
    putchar(')');
}

static void write_usage(const struct review *review)
{
    const struct dataset *all = &review->listing.examples;
    size_t n_marked = 0, n_unused = 0;
    printf("\nHow many of the %zu entities in the text each example is credited for\n",
           review->n_entities);
    for (size_t i = 0; i < all->corpus.count; i++) {
        const struct sentence *example = &all->corpus.items[review->usage[i].example];
        n_marked += example->n_spans > 0;
        n_unused += example->n_spans > 0 && review->usage[i].entities == 0;
        if (example->n_spans > 0 && n_marked <= review->limit) {
            printf("%6zu  ", review->usage[i].entities);
            write_example(example, &all->types);
        }
    }
    printf("Never credited: %zu of the %zu examples with marks%s\n", n_unused, n_marked,
           n_marked > review->limit ? ". Raise --limit to list them all" : "");
}

static void write_review(const struct review *review)
{
    const struct dataset *all = &review->listing.examples;
    const size_t count = review->audit.suspects.count, shown = min_size(review->limit, count);
    printf("Each of %zu examples, tagged from all the others\n", all->corpus.count);
    scores_table(stdout, review->audit.tallies, 1, &all->types);
    if (count == 0)
        puts("\nNo example looks mislabelled");
    else
        printf("\nSuspects, the worst first: %zu of %zu\n", shown, count);
    for (size_t i = 0; i < shown; i++) {
        const struct suspect *s = &review->audit.suspects.items[i];
        const struct sentence *example = &all->corpus.items[s->example];
        printf("%6.2f  ", s->margin);
        write_example(example, &all->types);
        fputs("        ", stdout);
        write_span(example, s->marked, &all->types, "no mark");
        fputs(", but the others suggest ", stdout);
        write_span(example, s->suggested, &all->types, "no entity");
        putchar('\n');
    }
    if (review->usage)
        write_usage(review);
}

static bool review_examples(struct review *review, struct cli *cli, struct error *err)
{
    const bool has_text = cli->n_operands > 0;
    review->flags.settings.scoring.leave_out = true;
    review->flags.settings.scoring.explain = has_text;
    if (review->limit == 0)
        review->limit = cli->json ? SIZE_MAX : 20;
    review->flags.choice.scorers = (struct option_numbers){ { SCORER_FIT }, 1 };
    if (!tagging_open(&review->flags, cli, err) ||
        !tagger_audit(review->flags.tagger, &review->audit, &review->listing, err) ||
        (has_text && !measure_usage(review, cli, err)))
        return false;
    terminal_clear_status();
    if (cli->json)
        return json_write_line(stdout, review_json(review), err);
    write_review(review);
    return true;
}

static bool run(struct cli *cli, void *state, struct error *err)
{
    struct review *review = state;
    const bool ok = options_require(&cli->options, "examples", err) && cli_start(cli, err) &&
                    cli_check_input(cli, err) && review_examples(review, cli, err);
    audit_free(&review->audit);
    dataset_free(&review->listing.examples);
    tagging_close(&review->flags);
    return ok;
}

const struct command audit_command = {
    .name = "audit",
    .usage = "--examples FILE [FLAGS] [INPUT]\n\n"
             "Given text as INPUT, it also counts how often each example is used.",
    .summary = "estimate F1 from the examples alone, and list those that look mislabelled",
    .example = "exner audit --examples examples/support.txt examples/requests.txt",
    .max_operands = 1,
    .reads_text = true,
    .reads_columns = true,
    .flags = { { example_options, FIELD(flags) },
               { labels_options, FIELD(flags.settings) },
               { .specs = audit_options },
               { layer_options, FIELD(flags.choice) },
               { scorer_options, FIELD(flags.settings.scoring) } },
    .state_size = sizeof(struct review),
    .run = run,
};
