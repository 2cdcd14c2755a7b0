/* A tokenizer.json. One that is read must cut text, and read the same once it is written out. */
#include "data/words.h"
#include "pieces.h"
#include "text/tokenizer_json.h"

#define TEXT "ab  Ab a\tb é…ﬁ\u200b 東 <s> 🍕's New  Rome\u3000"

static bool read_tokenizer(struct tokenizer *tokenizer, const char *bytes, size_t size,
                           struct error *err)
{
    const char *text = arena_string(&tokenizer->arena, bytes, size, err);
    const bool ok = text && tokenizer_from_json(tokenizer, text, size, NULL, "fuzz", err);
    REQUIRE(ok != err->failed, "the result and the error disagree");
    return ok;
}

static void check_saved(const struct tokenizer *tokenizer, const struct sentence *sentence,
                        struct arena *arena)
{
    struct error err = { 0 };
    struct char_list saved = { 0 };
    struct tokenizer again = { 0 };
    struct tokens before, after;
    REQUIRE(tokenizer_to_json(&saved, tokenizer, true, &err) &&
                read_tokenizer(&again, saved.items, saved.count, &err) &&
                tokenizer_sentence(tokenizer, &before, sentence, arena, &err) &&
                tokenizer_sentence(&again, &after, sentence, arena, &err),
            err.message);
    REQUIRE(again.vocabulary.count == tokenizer->vocabulary.count && before.n_ids == after.n_ids &&
                memcmp(before.ids, after.ids, before.n_ids * sizeof *before.ids) == 0,
            "saving changed it");
    tokenizer_free(&again);
    free(saved.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct tokenizer tokenizer = { 0 };
    struct arena arena = { 0 };
    struct word_list words = { 0 };
    struct error err = { 0 };
    if (read_tokenizer(&tokenizer, (const char *)data, size, &err)) {
        REQUIRE(words_split(&words, TEXT, 0, strlen(TEXT), &err), err.message);
        const struct sentence sentence = { TEXT, words.items, .n_words = words.count };
        check_pieces(&tokenizer, &sentence, &arena);
        if (!tokenizer_is_plain(&tokenizer))
            check_saved(&tokenizer, &sentence, &arena);
    }
    free(words.items);
    arena_free(&arena);
    tokenizer_free(&tokenizer);
    return 0;
}
