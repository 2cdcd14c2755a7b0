/* Making a tagger, and changing it. tagger_calls.c uses it. */
#include "engine/edition.h"

#include <stdlib.h>
#include <string.h>

/* More changes than this in a row, with no call from another thread, are taken for a bulk load. */
#define EAGER_CHANGES 8

/* clang-format off */
const struct option_spec labels_options[] = {
    { "labels", OPTION_CHOICE, offsetof(struct tagger_settings, labels), "sentence",
      "mention: the examples may hold unmarked entities", .choices = labels_names },
    { 0 },
};
/* clang-format on */

static struct shared_gazetteer *new_gazetteer(struct error *err)
{
    struct shared_gazetteer *names = calloc(1, sizeof *names);
    if (names)
        names->holders = 1;
    else
        error_out_of_memory(err);
    return names;
}

struct tagger *tagger_new(struct engine *engine, struct tagger_settings settings, struct error *err)
{
    struct tagger *tagger = calloc(1, sizeof *tagger);
    if (!tagger) {
        error_out_of_memory(err);
        return NULL;
    }
    *tagger = (struct tagger){ engine,
                               settings,
                               .saving = PTHREAD_MUTEX_INITIALIZER,
                               .building = PTHREAD_MUTEX_INITIALIZER,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .names = new_gazetteer(err) };
    if (tagger->names)
        return tagger;
    free(tagger);
    return NULL;
}

void tagger_free(struct tagger *tagger)
{
    if (!tagger)
        return;
    snapshot_free(tagger, tagger->edition);
    free(tagger->named_types);
    shared_gazetteer_release(tagger->names);
    shared_rules_release(tagger->rules);
    examples_free(&tagger->examples);
    free(tagger);
}

static void begin_change(struct tagger *tagger)
{
    pthread_mutex_lock(&tagger->lock);
}

/* Whether another thread is in a call, or has made one since the last change. */
static bool others_use(const struct tagger *tagger)
{
    return tagger->n_calls > 0 || tagger->n_callers > 1 ||
           (tagger->n_callers == 1 && !pthread_equal(tagger->first_caller, pthread_self()));
}

/* While other threads are tagging, a change builds its edition before it returns, and they go on
 * with the old one meanwhile. Otherwise the next call builds it, so that many changes in a row cost
 * one solve. That call also reports a failure to build. */
static bool end_change(struct tagger *tagger, const struct error *err)
{
    if (!err->failed) {
        const uint64_t version = ++tagger->version;
        if (others_use(tagger))
            tagger->n_eager = EAGER_CHANGES;
        tagger->n_callers = 0;
        if (tagger->n_eager > 0) {
            tagger->n_eager--;
            pthread_mutex_unlock(&tagger->lock);
            struct call call;
            if (call_begin(&call, tagger, version, &(struct error){ 0 }))
                call_end(&call);
            pthread_mutex_lock(&tagger->lock);
        }
        tagger->promised = version > tagger->promised ? version : tagger->promised;
    }
    pthread_mutex_unlock(&tagger->lock);
    return !err->failed;
}

uint64_t tagger_add(struct tagger *tagger, const struct dataset *examples, const struct bank *bank,
                    struct error *err)
{
    const struct engine *engine = tagger->engine;
    if (!engine_check_takes_examples(engine, err))
        return 0;
    if (bank) {
        pthread_mutex_lock(&tagger->saving);
        tagger->bank_read = bank->version;
        pthread_mutex_unlock(&tagger->saving);
    }
    begin_change(tagger);
    const size_t before = tagger->examples.count;
    const uint64_t id = examples_add(&tagger->examples, &examples->corpus, &examples->types, err);
    if (id && bank && !bank_mismatch(bank, engine) &&
        !bank_adopt(tagger->examples.items + before, bank, &engine->model, err))
        examples_take_back(&tagger->examples, before);
    return end_change(tagger, err) ? id : 0;
}

bool tagger_replace(struct tagger *tagger, uint64_t id, const struct sentence *sentence,
                    const struct names *types, struct error *err)
{
    begin_change(tagger);
    examples_replace(&tagger->examples, id, sentence, types, err);
    return end_change(tagger, err);
}

bool tagger_remove(struct tagger *tagger, uint64_t id, struct error *err)
{
    begin_change(tagger);
    examples_remove(&tagger->examples, id, err);
    return end_change(tagger, err);
}

bool tagger_remove_type(struct tagger *tagger, const char *label, struct error *err)
{
    begin_change(tagger);
    examples_remove_type(&tagger->examples, label, err);
    return end_change(tagger, err);
}

/* In place of end_change(). Nothing is promised until it has been built. */
static bool build_change(struct tagger *tagger, struct error *err)
{
    const uint64_t version = tagger->version += !err->failed;
    pthread_mutex_unlock(&tagger->lock);
    struct call call;
    if (err->failed || !call_begin(&call, tagger, version, err))
        return false;
    call_end(&call);
    return true;
}

bool tagger_assign(struct tagger *tagger, const struct listing *listing, uint64_t first_id,
                   struct error *err)
{
    if (!engine_check_takes_examples(tagger->engine, err))
        return false;
    begin_change(tagger);
    examples_assign(&tagger->examples, &listing->examples, listing->ids, first_id, err);
    return build_change(tagger, err);
}

bool tagger_name_types(struct tagger *tagger, const char *list, struct error *err)
{
    char *copy = list ? strdup(list) : NULL;
    if (list && !copy)
        return error_out_of_memory(err);
    begin_change(tagger);
    free(tagger->named_types);
    tagger->settings.scoring.types = tagger->named_types = copy;
    return build_change(tagger, err);
}

uint64_t tagger_version(struct tagger *tagger)
{
    pthread_mutex_lock(&tagger->lock);
    const uint64_t version = tagger->version;
    pthread_mutex_unlock(&tagger->lock);
    return version;
}

bool tagger_set_gazetteer(struct tagger *tagger, const struct option_files *files,
                          const char *encoding, size_t *n_names, struct error *err)
{
    struct shared_gazetteer *spare = new_gazetteer(err);
    const struct gazetteer_source source = { .files = files, .encoding = encoding };
    if (spare && engine_load_gazetteer(tagger->engine, &spare->gazetteer, source, err)) {
        *n_names = spare->gazetteer.n_entries;
        begin_change(tagger);
        struct shared_gazetteer *old = tagger->names;
        tagger->names = spare;
        spare = old;
        end_change(tagger, err);
    }
    shared_gazetteer_release(spare);
    return !err->failed;
}

bool tagger_set_rules(struct tagger *tagger, struct rules *rules, struct error *err)
{
    struct shared_rules *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return error_out_of_memory(err);
    fresh->rules = *rules;
    fresh->holders = 1;
    *rules = (struct rules){ 0 };
    pthread_mutex_lock(&tagger->lock);
    struct shared_rules *old = tagger->rules;
    tagger->rules = fresh;
    pthread_mutex_unlock(&tagger->lock);
    shared_rules_release(old);
    return true;
}
