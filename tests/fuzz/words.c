/* The word rule and each kind of tokenizer, on any valid UTF-8. */
#include "data/words.h"
#include "base/text.h"
#include "pieces.h"
#include "text/tokenizer_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const folders[] = { "tests/fixtures/tiny", "tests/fixtures/families/roberta",
                                           "tests/fixtures/families/xlm-roberta",
                                           "tests/fixtures/families/mpnet" };
    static struct tokenizer tokenizers[COUNT(folders)];
    struct error err = { 0 };
    for (size_t i = 0; i < COUNT(folders); i++)
        if (tokenizers[i].vocabulary.count == 0)
            REQUIRE(tokenizer_read_folder(&tokenizers[i], folders[i], "BertTokenizer", &err),
                    err.message);
    tokenizers[0].lowercase = size & 1;
    tokenizers[0].strip_accents = size & 2;
    tokenizers[0].split_ideographs = size & 4;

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
    for (size_t i = 0; i < COUNT(tokenizers); i++)
        check_pieces(&tokenizers[i],
                     &(struct sentence){ text, words.items, .n_words = words.count }, &arena);
    free(words.items);
    arena_free(&arena);
    return 0;
}
