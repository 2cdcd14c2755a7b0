#include "engine/pack.h"

#include "engine/edition.h"

#include <stdlib.h>
#include <string.h>

#define FORMAT "exner pack"

static json_t *example_json(const struct example *example)
{
    const struct sentence *s = &example->sentence;
    json_t *words = json_array(), *spans = json_array();
    for (const struct word *word = s->words; word < s->words + s->n_words; word++)
        json_push(&words, json_pack("[II]", (json_int_t)word->start, (json_int_t)word->end));
    for (size_t i = 0; i < s->n_spans; i++)
        json_push(&spans, json_pack("[III]", (json_int_t)s->spans[i].first,
                                    (json_int_t)s->spans[i].end, (json_int_t)s->spans[i].type));
    return json_pack("{sI ss so so sb so sI}", "id", (json_int_t)example->id, "text", s->text,
                     "words", words, "spans", spans, "raw", s->is_raw, "file",
                     json_path(s->file ? s->file : ""), "line", (json_int_t)s->line);
}

char *pack_write(struct tagger *tagger, const json_t *settings, struct error *err)
{
    const struct bank_header header = bank_header_of(tagger->engine);
    const struct examples *all = &tagger->examples;
    json_t *types = json_array(), *examples = json_array();
    pthread_mutex_lock(&tagger->lock);
    for (size_t i = 0; i < all->labels.count; i++)
        json_push(&types, json_string(all->labels.items[i]));
    for (size_t i = 0; i < all->count; i++)
        json_push(&examples, example_json(all->items[i]));
    const uint64_t last_id = all->last_id;
    pthread_mutex_unlock(&tagger->lock);

    json_t *pack = json_pack("{ss si so so ss sI sI so sI so}", "format", FORMAT, "format_version",
                             PACK_VERSION, "model", json_path(header.model), "flags",
                             json_deep_copy(settings), "precision", header.precision, "layer",
                             (json_int_t)header.layer, "digest", (json_int_t)header.digest, "types",
                             types, "last_id", (json_int_t)last_id, "examples", examples);
    char *text = json_dumps(pack, JSON_COMPACT);
    json_decref(pack);
    if (!text)
        error_out_of_memory(err);
    return text;
}

/* SIZE_MAX, which no sentence has, unless it is a whole number. */
static size_t number_at(const json_t *lists, size_t list, size_t i)
{
    const json_t *number = json_array_get(json_array_get(lists, list), i);
    return json_is_integer(number) ? (size_t)json_integer_value(number) : SIZE_MAX;
}

/* Ids must rise. */
static bool read_example(struct pack *pack, json_t *object, struct error *err)
{
    struct dataset *examples = &pack->bank.examples;
    const size_t count = examples->corpus.count;
    struct sentence sentence = { 0 };
    json_t *words, *spans;
    json_int_t id, line;
    int is_raw;
    if (json_unpack(object, "{sI ss so so sb ss sI}", "id", &id, "text", &sentence.text, "words",
                    &words, "spans", &spans, "raw", &is_raw, "file", &sentence.file, "line",
                    &line) != 0 ||
        (uint64_t)id <= (count > 0 ? pack->ids[count - 1] : 0) || (uint64_t)id > pack->last_id ||
        line < 0 || json_array_size(words) == 0 || !json_is_array(spans))
        return false;
    pack->ids[count] = (uint64_t)id;
    sentence.file = *sentence.file ? sentence.file : NULL;
    sentence.line = (size_t)line;
    sentence.is_raw = is_raw;
    sentence.n_words = json_array_size(words);
    sentence.n_spans = json_array_size(spans);
    struct word *word = arena_alloc(&pack->bank.arena, sentence.n_words, sizeof *word, err);
    struct span *span = arena_alloc(&pack->bank.arena, sentence.n_spans, sizeof *span, err);
    if (!(sentence.words = word) || !(sentence.spans = span))
        return false;
    for (size_t i = 0; i < sentence.n_words; i++)
        word[i] = (struct word){ number_at(words, i, 0), number_at(words, i, 1) };
    for (size_t i = 0; i < sentence.n_spans; i++)
        span[i] = (struct span){ number_at(spans, i, 0), number_at(spans, i, 1),
                                 .type = number_at(spans, i, 2) };
    return sentence_is_sound(&sentence, examples->types.count) &&
           dataset_add(examples, &sentence, &examples->types, err);
}

static bool read_header(struct bank *bank, json_t *root, struct error *err)
{
    const char *model, *precision;
    json_t *flags;
    json_int_t layer, digest;
    if (json_unpack(root, "{ss so ss sI sI}", "model", &model, "flags", &flags, "precision",
                    &precision, "layer", &layer, "digest", &digest) != 0 ||
        !json_is_object(flags))
        return false;
    char *settings = json_dumps(flags, 0);
    if (!settings)
        return error_out_of_memory(err);
    bank->header = (struct bank_header){ arena_format(&bank->arena, err, "%s", model),
                                         arena_format(&bank->arena, err, "%s", settings),
                                         arena_format(&bank->arena, err, "%s", precision),
                                         (size_t)layer, (uint32_t)digest };
    free(settings);
    return !err->failed;
}

static bool read_contents(struct pack *pack, json_t *root, struct error *err)
{
    json_t *types, *examples;
    json_int_t last_id;
    if (json_unpack(root, "{so so sI}", "types", &types, "examples", &examples, "last_id",
                    &last_id) != 0 ||
        !json_is_array(types) || !json_is_array(examples) || last_id < 0)
        return false;
    pack->last_id = (uint64_t)last_id;
    pack->ids = arena_alloc(&pack->bank.arena, json_array_size(examples), sizeof *pack->ids, err);
    bool ok = pack->ids && read_header(&pack->bank, root, err);
    for (size_t i = 0; ok && i < json_array_size(types); i++) {
        const char *type = json_string_value(json_array_get(types, i));
        ok =
            type && *type && names_intern(&pack->bank.examples.types, type, strlen(type), err) == i;
    }
    for (size_t i = 0; ok && i < json_array_size(examples); i++)
        ok = read_example(pack, json_array_get(examples, i), err);
    return ok;
}

bool pack_read(struct pack *pack, const char *text, struct error *err)
{
    json_t *root = json_loads(text, 0, NULL);
    const char *format;
    int version;
    if (json_unpack(root, "{ss si}", "format", &format, "format_version", &version) != 0 ||
        strcmp(format, FORMAT) != 0)
        error_set(err, ERROR_MODEL, "not a packed tagger, or one that is cut short; pack it again");
    else if (version != PACK_VERSION)
        error_set(err, ERROR_MODEL,
                  "the packed tagger has format version %d, but this exner reads %d; upgrade exner",
                  version, PACK_VERSION);
    else if (!read_contents(pack, root, err))
        error_set(err, ERROR_MODEL, "the packed tagger is damaged; pack it again");
    json_decref(root);
    return !err->failed;
}

bool pack_fill(struct tagger *tagger, const struct pack *pack, struct error *err)
{
    const struct dataset *examples = &pack->bank.examples;
    struct examples *own = &tagger->examples;
    if ((examples->corpus.count > 0 && !engine_check_takes_examples(tagger->engine, err)) ||
        !examples_add(own, &examples->corpus, &examples->types, err))
        return false;
    for (size_t i = 0; i < own->count; i++)
        own->items[i]->id = pack->ids[i];
    own->last_id = pack->last_id;
    return true;
}
