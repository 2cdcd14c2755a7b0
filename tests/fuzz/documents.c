/* Every way to read a text to tag, and then redaction. A copy with no entity is the file; a copy of
 * records with some is again records, whose other fields are as they were. */
#include "data/documents.h"
#include "base/random.h"
#include "base/text.h"
#include "data/redact.h"
#include "fuzz.h"

#include <string.h>

struct document_list LIST(struct document);

static struct memory_file file;

static bool read_all(struct document_list *documents, const void *bytes, size_t size,
                     struct document_settings settings, struct arena *arena, struct error *err)
{
    struct document_reader reader;
    struct document document;
    bool more = documents_open(&reader, memory_file_set(&file, bytes, size), settings, err);
    while (more)
        more =
            documents_next(&reader, &document, arena, err) && list_push(documents, document, err);
    documents_close(&reader);
    return !err->failed;
}

/* Each starts at one character in `rarity`, and they may overlap. */
static struct span_list draw_entities(const char *text, size_t rarity, struct rng *rng)
{
    struct span_list entities = { 0 };
    const size_t length = strlen(text);
    for (size_t at = 0; rarity > 0 && at < length; text_next(text, length, &at)) {
        size_t end = at;
        for (size_t n = 1 + rng_below(rng, 6); n > 0 && end < length; n--)
            text_next(text, length, &end);
        if (rng_below(rng, rarity) == 0)
            REQUIRE(list_push(&entities, ((struct span){ at, end, rng_below(rng, 2), 1 }),
                              &(struct error){ 0 }),
                    "out of memory");
    }
    return entities;
}

static struct char_list copy_of(const struct document_list *documents, size_t rarity)
{
    struct error err = { 0 };
    struct names types = { 0 };
    struct char_list copy = { 0 };
    struct rng rng = { .key = documents->count };
    names_append(&types, "a", 1, &err);
    names_append(&types, "\"b\\,;|", 6, &err);
    char_list_append(&copy, "", 0, &err);
    for (size_t i = 0; i < documents->count; i++) {
        const struct document *document = &documents->items[i];
        const struct span_list entities = draw_entities(document->sentence.text, rarity, &rng);
        REQUIRE(redact(&copy, document, &entities, &types, &err), err.message);
        free(entities.items);
    }
    names_free(&types);
    return copy;
}

static void check_other_fields(const struct document_list *records,
                               const struct document_list *again)
{
    REQUIRE(again->count == records->count, "the copy has other records");
    for (size_t i = 0; i < records->count; i++) {
        const struct document *before = &records->items[i], *after = &again->items[i];
        for (size_t m = 0; !before->is_filler && m < before->n_members; m++)
            REQUIRE(after->n_members == before->n_members &&
                        (m == before->field ||
                         strcmp(before->members[m].value, after->members[m].value) == 0),
                    "a field has changed");
    }
}

static void try_reading(const uint8_t *data, size_t size, struct document_settings settings)
{
    struct arena arena = { 0 };
    struct error err = { 0 };
    struct document_list documents = { 0 }, again = { 0 };
    if (read_all(&documents, data, size, settings, &arena, &err)) {
        const struct char_list same = copy_of(&documents, 0), redacted = copy_of(&documents, 5);
        REQUIRE(same.count == size && memcmp(same.items, data, size) == 0, "the copy differs");
        REQUIRE(read_all(&again, redacted.items, redacted.count, settings, &arena, &err),
                err.message);
        if (settings.field)
            check_other_fields(&documents, &again);
        free(same.items);
        free(redacted.items);
    } else {
        REQUIRE(strstr(err.message, file.path), err.message);
        settings.bad_lines = BAD_LINES_SKIP;
        read_all(&again, data, size, settings, &arena, &(struct error){ 0 });
        free(copy_of(&again, 5).items);
    }
    free(documents.items);
    free(again.items);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size >= 2 && memcmp(data, "\x1f\x8b", 2) == 0) /* gzip, whose copy is plain */
        return -1;
    for (size_t unit = UNIT_LINE; unit <= UNIT_FILE; unit++)
        try_reading(data, size, (struct document_settings){ .unit = unit });
    for (size_t kind = RECORDS_JSONL; kind <= RECORDS_UNQUOTED_TSV; kind++)
        try_reading(data, size, (struct document_settings){ .records = kind, .field = "text" });
    return 0;
}
