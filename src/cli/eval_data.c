/* exner eval: reading its examples and its test set, and what there is to say about them. */
#include "base/random.h"
#include "cli/eval.h"
#include "cli/flags.h"
#include "cli/tagging.h"
#include "engine/type_names.h"
#include "report/terminal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool read_pool(struct eval *eval, struct error *err)
{
    const struct option_files *files = &eval->pool_files;
    if (!corpus_read_labelled(&eval->pool, &eval->types, files->items, files->count,
                              &eval->cli->reading, 0, err) ||
        (eval->drop_duplicates && !corpus_drop_duplicates(&eval->pool, err)))
        return false;
    return corpus_count_spans(&eval->pool) > 0 ||
           error_set(err, ERROR_INPUT,
                     "%s: only duplicates have marks; leave out --drop-duplicates",
                     files->items[0]);
}

/* Benchmarks differ in what a shot is, so a name such as 5shot.json says it best. */
static void name_shots(struct eval *eval, const char *path, struct error *err)
{
    size_t *shots = eval->protocol.shots.items, named = 0;
    for (const char *end = path; (end = strstr(end, "shot")); end++) {
        const char *digits = end;
        while (digits > path && isdigit((unsigned char)digits[-1]))
            digits--;
        named = digits < end && end - digits < 7 ? strtoul(digits, NULL, 10) : named;
    }
    *shots = named > 0 ? named : tasks_count_shots(&eval->tasks, eval->types.count, err);
    if (named == 0 && !eval->cli->quiet && !err->failed)
        terminal_note("note: this is called %zu-shot, by the marks of its rarest type; --shots "
                      "gives another name",
                      *shots);
}

static bool read_tasks(struct eval *eval, struct error *err)
{
    const struct cli *cli = eval->cli;
    struct tasks *tasks = &eval->tasks;
    struct protocol *protocol = &eval->protocol;
    const char *path = eval->episodes_path ? eval->episodes_path : eval->supports_path;
    const size_t wanted = eval->episodes_path                     ? eval->limit
                          : options_given(&cli->options, "draws") ? protocol->draws
                                                                  : 0;
    if (!engine_check_takes_examples(&eval->engine, err) ||
        !(eval->episodes_path ? tasks_read_episodes : tasks_read_draws)(
            tasks, &eval->types, path, wanted > 0 ? wanted : SIZE_MAX, &cli->reading, err))
        return false;
    if (eval->episodes_path)
        cli_warn_unused(cli, FLAGS("draws"), "with --episodes; --limit N takes the first N");
    else if (tasks->count < wanted && !cli->quiet)
        terminal_note("note: %s has only %zu draws", eval->supports_path, tasks->count);
    eval->pool = corpus_view(&tasks->supports, (struct stretch){ 0, tasks->supports.count });
    if (eval->episodes_path)
        eval->test = corpus_view(&tasks->queries, (struct stretch){ 0, tasks->queries.count });
    protocol->draws = tasks->count;
    if (!options_given(&cli->options, "shots"))
        name_shots(eval, path, err);
    return !err->failed;
}

static bool check_flags(const struct eval *eval, struct error *err)
{
    if ((eval->pool_files.count > 0) + !!eval->supports_path + !!eval->episodes_path > 1)
        return error_set(err, ERROR_USAGE, "give only one of --pool, --supports and --episodes");
    if (eval->episodes_path && (eval->test_files.count > 0 || eval->drop_duplicates))
        return error_set(err, ERROR_USAGE,
                         "episodes have their own queries; leave out --test and --drop-duplicates");
    if (eval_has_tasks(eval) && eval->protocol.shots.count > 1)
        return error_set(err, ERROR_USAGE,
                         "these examples are fixed, so --shots only names their size; give one");
    return eval->episodes_path || options_require(&eval->cli->options, "test", err);
}

static bool read_examples(struct eval *eval, struct error *err)
{
    const struct cli *cli = eval->cli;
    if (eval_has_tasks(eval))
        return read_tasks(eval, err);
    if (!engine_takes_examples(&eval->engine))
        cli_warn_unused(cli,
                        FLAGS("pool", "shots", "draws", "labels", "top-k", "temperature",
                              "exact-limit", "centres"),
                        "on a trained head; add --scorer fit to test its encoder on examples");
    else if (eval->pool_files.count > 0)
        return read_pool(eval, err);
    else
        cli_warn_unused(cli, FLAGS("shots", "draws", "labels"), "with no --pool");
    return true;
}

static bool read_plain_names(struct eval *eval, struct error *err)
{
    struct plain_names *plain = &eval->plain_names;
    if (!plain_names_read(plain, eval->names_path, eval->cli->reading.encoding, err))
        return false;
    eval->settings.plain_names = plain;
    size_t n_named = 0;
    const char *unnamed = NULL;
    for (const char **type = eval->types.items; type < eval->types.items + eval->types.count;
         type++)
        if (names_find(&plain->types, *type, strlen(*type)) != NOT_FOUND)
            n_named++;
        else
            unnamed = *type;
    if (n_named == 0)
        return error_set(err, ERROR_INPUT, "%s: it names none of the types; write them as %s",
                         eval->names_path,
                         names_join((char[NAMES_JOINED_SIZE]){ 0 }, &eval->types));
    if (unnamed && !eval->cli->quiet)
        terminal_note(
            "note: %s lacks %zu of the %zu types, such as '%s', which keep their own names",
            eval->names_path, eval->types.count - n_named, eval->types.count, unnamed);
    return true;
}

static bool read_source(struct eval *eval, struct error *err)
{
    struct dataset source = { 0 };
    if (corpus_read_labelled(&source.corpus, &source.types, &eval->source_path, 1,
                             &eval->cli->reading, 0, err))
        eval->source = io_count(&source.corpus);
    eval->settings.source = &eval->source;
    dataset_free(&source);
    return !err->failed;
}

/* Those of another suite or target are left out. */
static bool read_published(struct eval *eval, struct error *err)
{
    struct option_files only = { 0 };
    struct arena *arena = &eval->published.arena;
    if (eval->suite)
        only.items[only.count++] = arena_format(arena, err, "suite=%s", eval->suite);
    if (eval->target)
        only.items[only.count++] = arena_format(arena, err, "target=%s", eval->target);
    eval->page.published = &eval->published;
    return !err->failed && records_read(&eval->published, eval->published_path, &only,
                                        eval->cli->reading.encoding, err);
}

bool eval_read_data(struct eval *eval, struct error *err)
{
    const struct cli *cli = eval->cli;
    const struct option_files *files = &eval->test_files;
    if ((engine_takes_examples(&eval->engine) && eval->choice.no_types &&
         !options_require(&cli->options, "pool", err)) ||
        !check_flags(eval, err) ||
        !names_copy(&eval->types, engine_own_types(&eval->engine), err) ||
        !read_examples(eval, err) || !type_names_read(&eval->types, eval->settings.types, err))
        return false;
    eval->n_known_types = eval->types.count;
    eval->uses_gazetteer = gazetteer_is_wanted(cli, &eval->engine, eval->uses_gazetteer);
    return (eval->episodes_path || corpus_read_labelled(&eval->test, &eval->types, files->items,
                                                        files->count, &cli->reading, 0, err)) &&
           (!eval->names_path || read_plain_names(eval, err)) &&
           (!eval->source_path || read_source(eval, err)) &&
           (!eval->published_path || read_published(eval, err));
}

static void note(void *context, const char *message)
{
    (void)context;
    terminal_note("note: %s", message);
}

/* So that a type spelled two ways does not pass for a poor score. */
static void note_unknown_types(const struct eval *eval)
{
    const char *source = !engine_takes_examples(&eval->engine) ? "model"
                         : eval->supports_path                 ? "file of --supports"
                         : eval->pool.count > 0                ? "pool"
                                                               : "list of --types";
    advise_on_types(&eval->test, &eval->types, eval->n_known_types, source,
                    (struct adviser){ .warn = eval->cli->quiet ? NULL : note });
}

/* Every sentence that a scorer reads, with its marks, and what a gazetteer adds to it. */
static uint64_t digest_corpus(uint64_t hash, const struct eval *eval, const struct corpus *corpus,
                              struct error *err)
{
    struct span_list matches = { 0 };
    for (size_t i = 0; eval->uses_gazetteer && i < corpus->count && !err->failed; i++) {
        struct sentence listed = corpus->items[i];
        gazetteer_match(&eval->gazetteer, &matches, &listed, err);
        listed.spans = matches.items;
        listed.n_spans = matches.count;
        hash = corpus_hash(hash, &(struct corpus){ .items = &listed, .count = 1 });
    }
    free(matches.items);
    return corpus_exact_hash(hash_bytes(hash, "\n", 1), corpus);
}

static uint64_t digest_data(const struct eval *eval, struct error *err)
{
    uint64_t hash = digest_corpus(digest_corpus(0, eval, &eval->pool, err), eval, &eval->test, err);
    for (size_t type = 0; type < eval->types.count; type++) {
        const char *own = eval->types.items[type];
        const char *plain = plain_name(eval->settings.plain_names, own);
        hash = hash_bytes(hash_bytes(hash, own, strlen(own) + 1), plain, strlen(plain) + 1);
    }
    for (size_t i = 0; i < eval->tasks.count; i++)
        hash = hash_bytes(hash, &eval->tasks.items[i], sizeof *eval->tasks.items);
    return hash_bytes(hash, &eval->source, sizeof eval->source);
}

static bool load_gazetteer(struct eval *eval, struct error *err)
{
    const struct gazetteer_source source = {
        .files = &eval->gazetteer_files,
        .encoding = eval->cli->reading.encoding,
        .gold = &eval->test,
        .gold_types = &eval->types,
        .gold_share = eval->gold_names,
        .left_out = 1 - eval->coverage,
        .seed = eval->settings.seed,
    };
    struct span_list matches = { 0 };
    engine_load_gazetteer(&eval->engine, &eval->gazetteer, source, err);
    for (size_t i = 0; i < eval->test.count && !err->failed; i++)
        if (gazetteer_match(&eval->gazetteer, &matches, &eval->test.items[i], err))
            eval->n_listed += matches_count_listed(&matches, &eval->test.items[i]);
    free(matches.items);
    return !err->failed;
}

static bool has_scorer(const struct engine *engine, enum scorer_kind kind)
{
    for (size_t i = 0; i < engine->n_approaches; i++)
        if (engine->approaches[i].kind == kind)
            return true;
    return false;
}

static void note_unused(const struct eval *eval)
{
    const struct cli *cli = eval->cli;
    note_unused_head(cli, &eval->engine);
    if (!has_scorer(&eval->engine, SCORER_STRUCTSHOT))
        cli_warn_unused(cli, FLAGS("tau", "transitions"), "without scorer structshot");
    if (eval->published_path && eval->published.count == 0 && !cli->quiet)
        terminal_note("note: %s has no figure for this --suite and --target", eval->published_path);
}

/* The model knows its training files only whole, so it is asked before the test is thinned. */
bool eval_finish_data(struct eval *eval, struct error *err)
{
    const struct model *model = &eval->engine.model;
    const struct adviser adviser = cli_adviser(eval->cli);
    eval->trained_on_corpus = advise_on_scoring(model, &eval->test, &eval->types, adviser);
    for (size_t i = 0; i < eval->corpus_paths.count && !eval->trained_on_corpus; i++)
        eval->trained_on_corpus =
            advise_on_corpus(model, eval->corpus_paths.items[i], adviser, err);
    if (eval->supports_path)
        advise_on_leaks(&eval->pool, &eval->test, adviser, err);
    if (err->failed || (eval->drop_duplicates && !corpus_drop_duplicates(&eval->test, err)))
        return false;
    if (eval->limit > 0 && !eval->episodes_path)
        eval->test.count = min_size(eval->test.count, eval->limit);
    note_unused(eval);
    note_unknown_types(eval);
    if (!eval->uses_gazetteer || load_gazetteer(eval, err))
        eval->data_digest = digest_data(eval, err);
    return !err->failed;
}

void eval_free_data(struct eval *eval)
{
    if (!eval_has_tasks(eval))
        corpus_free(&eval->pool);
    if (!eval->episodes_path)
        corpus_free(&eval->test);
    tasks_free(&eval->tasks);
    gazetteer_free(&eval->gazetteer);
    plain_names_free(&eval->plain_names);
    records_free(&eval->published);
    names_free(&eval->types);
}
