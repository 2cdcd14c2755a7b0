#include "bert/memo.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Where the sentence is in `known`, to which it is added if it is new. */
static size_t enter(struct memo *memo, const struct encoding *encoding, struct char_list *spelling,
                    struct error *err)
{
    spelling->count = 0;
    for (size_t i = 0; i < encoding->tokens.n_ids; i++) {
        char id[16];
        const int length = snprintf(id, sizeof id, "%" PRIx32 " ", encoding->tokens.ids[i]);
        if (!char_list_append(spelling, id, (size_t)length, err))
            return NOT_FOUND;
    }
    const size_t number = names_intern(&memo->spellings, spelling->items, spelling->count, err);
    return number != memo->known.count || list_push(&memo->known, *encoding, err) ? number
                                                                                  : NOT_FOUND;
}

bool memo_encode(struct memo *memo, struct encoder *encoder, struct encoding *encodings,
                 size_t count, struct error *err)
{
    const size_t before = memo->known.count;
    struct arena scratch = { 0 };
    struct char_list spelling = { 0 };
    size_t *numbers = arena_alloc(&scratch, count, sizeof *numbers, err);
    for (size_t i = 0; i < count && !err->failed; i++)
        numbers[i] = enter(memo, &encodings[i], &spelling, err);
    if (!err->failed && memo->known.count > before)
        encoder_run(encoder, memo->known.items + before, memo->known.count - before, &memo->arena,
                    err);
    for (size_t i = 0; i < count && !err->failed; i++)
        memcpy(encodings[i].states, memo->known.items[numbers[i]].states,
               sizeof encodings[i].states);
    free(spelling.items);
    arena_free(&scratch);
    return !err->failed;
}

void memo_free(struct memo *memo)
{
    names_free(&memo->spellings);
    free(memo->known.items);
    arena_free(&memo->arena);
}
