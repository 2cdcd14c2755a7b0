#include "train/supervision.h"

#include "base/random.h"
#include "gemnet/head_load.h"

#include <stdlib.h>
#include <string.h>

static bool has_all(const struct names *names, const struct names *wanted)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (names_find(names, wanted->items[i], strlen(wanted->items[i])) == NOT_FOUND)
            return false;
    return true;
}

static bool load_gazetteer(struct supervision *s, const struct source *source,
                           const struct model *model, const struct train_settings *settings,
                           struct error *err)
{
    const struct gazetteer_source from = {
        .files = &settings->gazetteers,
        .encoding = settings->reading.encoding,
        .gold = &source->corpus,
        .gold_types = &source->types,
        .gold_share = settings->gold_names,
        .left_out = 1 - settings->coverage,
        .seed = settings->seed,
    };
    return gazetteer_load(&s->gazetteer, &model->tokenizer, &from, err) &&
           (s->gazetteer.types.count > 0 ||
            error_set(err, ERROR_INPUT,
                      "%s: objective gemnet needs names to learn from; give a --gazetteer "
                      "that has some, or use --objective=tagger",
                      from.files->count ? from.files->items[0] : source->path));
}

/* A classifier's head is one linear layer, which suits any settings. */
static bool open_own_head(struct head *head, const struct model *model,
                          const struct train_settings *settings, struct error *err)
{
    if (model_is_classifier(model))
        return settings->objective == OBJECTIVE_TAGGER && head_try_open(head, model, err);
    return objective_of(model) == &objectives[settings->objective] && head_open(head, model, err) &&
           head->fusion == settings->fusion && head->match_tags == settings->match_tags &&
           head->dense_size == settings->dense_size;
}

static bool choose_head(struct supervision *s, const struct source *source,
                        const struct model *model, const struct train_settings *settings,
                        struct error *err)
{
    struct head *head = &s->head;
    s->inherited = open_own_head(head, model, settings, err) &&
                   (settings->layer == 0 || settings->layer == model->config.n_layers) &&
                   has_all(&head->labels, &source->types) &&
                   has_all(&head->gazetteer_types, &s->gazetteer.types);
    if (!s->inherited)
        head_free(head);
    head->own_outputs = false;
    head->lacks_crf = settings->no_crf;
    head->fusion = settings->fusion;
    head->match_tags = settings->match_tags;
    head->dense_size = settings->dense_size;
    if (s->inherited)
        return gazetteer_renumber(&s->gazetteer, &head->gazetteer_types, err);
    head->first_piece = settings->no_crf;
    if (source->types.count > HEAD_LABEL_LIMIT)
        return error_set(err, ERROR_INPUT,
                         "%s: %zu types, but a head has at most %d; merge or drop some",
                         source->path, source->types.count, HEAD_LABEL_LIMIT);
    return !err->failed && names_copy(&head->labels, &source->types, err) &&
           names_copy(&head->gazetteer_types, &s->gazetteer.types, err);
}

bool supervision_load(struct supervision *s, const struct source *source, const struct model *model,
                      const struct train_settings *settings, struct error *err)
{
    if ((objectives[settings->objective].reads_gazetteer &&
         !load_gazetteer(s, source, model, settings, err)) ||
        !choose_head(s, source, model, settings, err))
        return false;
    cuts_free(&s->head.cuts); /* so a resumed run counts no sentence twice */
    if (!cuts_learn(&s->head.cuts, source->corpus.items, source->corpus.count, err))
        return false;
    const struct names *types = &source->types;
    s->labels = arena_alloc(&s->arena, types->count, sizeof *s->labels, err);
    s->matches = arena_alloc(&s->arena, source->corpus.count, sizeof *s->matches, err);
    for (size_t i = 0; i < types->count && !err->failed; i++)
        s->labels[i] = names_find(&s->head.labels, types->items[i], strlen(types->items[i]));
    for (; s->n_sentences < source->corpus.count && !err->failed; s->n_sentences++) {
        const struct sentence *sentence = &source->corpus.items[s->n_sentences];
        gazetteer_match(&s->gazetteer, &s->matches[s->n_sentences], sentence, err);
        s->n_listed += matches_count_listed(&s->matches[s->n_sentences], sentence);
    }
    return !err->failed;
}

bool supervision_start(struct supervision *s, struct model *model, size_t seed, struct error *err)
{
    struct head *head = &s->head;
    return head_init(head, model->bert.dev, model->config.dim, err) &&
           (s->inherited ? head_read_weights(head, model, err) : head_randomize(head, seed, err)) &&
           params_start_training(&head->params, err);
}

static uint64_t hash_names(uint64_t hash, const struct names *names)
{
    for (size_t i = 0; i < names->count; i++)
        hash = hash_bytes(hash, names->items[i], strlen(names->items[i]));
    return hash;
}

uint64_t supervision_hash(uint64_t hash, const struct supervision *s)
{
    hash = hash_names(hash_names(hash, &s->head.labels), &s->head.gazetteer_types);
    for (size_t i = 0; i < s->n_sentences; i++)
        for (size_t m = 0; m < s->matches[i].count; m++) {
            const struct span *match = &s->matches[i].items[m];
            const uint64_t fields[] = { i, match->first, match->end, match->type };
            hash = hash_bytes(hash, fields, sizeof fields);
        }
    return hash;
}

void supervision_free(struct supervision *s)
{
    for (size_t i = 0; i < s->n_sentences; i++)
        free(s->matches[i].items);
    head_free(&s->head);
    gazetteer_free(&s->gazetteer);
    arena_free(&s->arena);
}
