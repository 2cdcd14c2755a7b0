/* Lists of names, and matching them in their own file's text. */
#include "text/gazetteer.h"
#include "base/text.h"
#include "data/words.h"
#include "fuzz.h"
#include "text/tokenizer_files.h"

#include <string.h>

static void check_matches(const struct gazetteer *gazetteer, const uint8_t *data, size_t size)
{
    struct error err = { 0 };
    struct arena arena = { 0 };
    struct word_list words = { 0 };
    struct span_list matches = { 0 };
    const size_t length = text_valid_length((const char *)data, size);
    const char *text = arena_string(&arena, (const char *)data, length, &err);
    REQUIRE(text && words_split(&words, text, 0, length, &err), err.message);
    const struct sentence sentence = { text, words.items, .n_words = words.count };
    REQUIRE(gazetteer_match(gazetteer, &matches, &sentence, &err), err.message);
    for (size_t i = 0; i < matches.count; i++) {
        const struct span match = matches.items[i];
        REQUIRE(match.first < match.end && match.end <= words.count &&
                    match.type < gazetteer->types.count,
                "a match is out of place");
    }
    free(matches.items);
    free(words.items);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct tokenizer tokenizer;
    static struct memory_file file;
    struct error err = { 0 };
    if (tokenizer.vocabulary.count == 0)
        REQUIRE(tokenizer_read_folder(&tokenizer, "tests/fixtures/tiny", "BertTokenizer", &err),
                err.message);
    const struct option_files files = { { memory_file_set(&file, data, size) }, 1 };
    struct gazetteer gazetteer;
    if (gazetteer_load(&gazetteer, &tokenizer, &(struct gazetteer_source){ .files = &files }, &err))
        check_matches(&gazetteer, data, size);
    else
        REQUIRE(strstr(err.message, file.path), err.message);
    gazetteer_free(&gazetteer);
    return 0;
}
