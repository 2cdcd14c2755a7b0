#include "bert/memo.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool append(struct memo *memo, struct encoding encoding, size_t last_use, struct error *err)
{
    return list_push(&memo->known, encoding, err) && list_push(&memo->last_uses, last_use, err);
}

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
    if (number == NOT_FOUND || (number == memo->known.count && !append(memo, *encoding, 0, err)))
        return NOT_FOUND;
    memo->last_uses.items[number] = memo->clock += encoding->tokens.n_ids;
    return number;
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

bool memo_trim(struct memo *memo, const struct encoder *encoder, size_t most_tokens,
               struct error *err)
{
    if (encodings_count_tokens(memo->known.items, memo->known.count) <= most_tokens)
        return true;
    const size_t dim = encoder->pass.bert->config.dim;
    struct memo kept = { .clock = memo->clock };
    for (size_t i = 0; i < memo->known.count && !err->failed; i++) {
        struct encoding encoding = memo->known.items[i];
        const char *spelling = memo->spellings.items[i];
        if (memo->clock - memo->last_uses.items[i] >= most_tokens / 4)
            continue;
        for (size_t tap = 0; tap < encoder->taps.count; tap++)
            encoding.states[tap] = arena_copy(&kept.arena, encoding.states[tap],
                                              encoding.tokens.n_ids * dim, sizeof(float), err);
        names_append(&kept.spellings, spelling, strlen(spelling), err);
        append(&kept, encoding, memo->last_uses.items[i], err);
    }
    memo_free(memo);
    *memo = kept;
    return !err->failed;
}

void memo_free(struct memo *memo)
{
    names_free(&memo->spellings);
    free(memo->known.items);
    free(memo->last_uses.items);
    arena_free(&memo->arena);
    *memo = (struct memo){ 0 };
}
