/* The word rule and WordPiece, on any valid UTF-8. */
#include "data/words.h"
#include "base/text.h"
#include "fuzz.h"
#include "text/tokenizer_files.h"

static void check_pieces(const struct tokenizer *tokenizer, const struct sentence *sentence,
                         size_t length, struct arena *arena)
{
    struct error err = { 0 };
    struct piece_list pieces = { 0 };
    REQUIRE(tokenizer_split(tokenizer, &pieces, sentence->text, 0, length, &err), err.message);
    for (size_t i = 0, done = 0; i < pieces.count; done = pieces.items[i++].start) {
        const struct piece piece = pieces.items[i];
        REQUIRE(piece.id < tokenizer->vocabulary.count && done <= piece.start &&
                    piece.start < piece.end && piece.end <= length,
                "a piece is out of place");
    }
    free(pieces.items);

    struct tokens tokens;
    REQUIRE(tokenizer_sentence(tokenizer, &tokens, sentence, arena, &err), err.message);
    size_t next = 1;
    for (size_t i = 0; i < tokens.n_words; next = tokens.words[i++].end)
        REQUIRE(tokens.words[i].first == next && tokens.words[i].end > next,
                "a word has no pieces");
    REQUIRE(next + 1 == tokens.n_ids, "a piece has no word");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct tokenizer tokenizer;
    struct error err = { 0 };
    if (tokenizer.vocabulary.count == 0)
        REQUIRE(tokenizer_read_folder(&tokenizer, "tests/fixtures/tiny", &err), err.message);
    tokenizer.lowercase = size & 1;
    tokenizer.strip_accents = size & 2;
    tokenizer.split_ideographs = size & 4;

    struct arena arena = { 0 };
    const size_t length = text_valid_length((const char *)data, size);
    const char *text = arena_string(&arena, (const char *)data, length, &err);
    struct word_list words = { 0 };
    REQUIRE(text && words_split(&words, text, 0, length, &err), err.message);
    REQUIRE(words_exist(text, 0, length) == (words.count > 0), "words_exist() disagrees");
    for (size_t i = 0, done = 0; i < words.count; done = words.items[i++].end) {
        const struct word word = words.items[i];
        REQUIRE(done <= word.start && word.start < word.end && word.end <= length &&
                    text_valid_length(text + word.start, word.end - word.start) ==
                        word.end - word.start,
                "a word is out of place");
    }
    check_pieces(&tokenizer, &(struct sentence){ text, words.items, .n_words = words.count },
                 length, &arena);
    free(words.items);
    arena_free(&arena);
    return 0;
}
