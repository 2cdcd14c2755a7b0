/* What the tests of the readers share. */
#pragma once

#include "support.h"

/* How files are read, which each test may change; and the last file's warning, or NULL. */
static struct read_settings settings;
static unsigned flags;
static const char *warning;

static inline void keep_warning(void *context, const char *message)
{
    (void)context;
    CHECK(!warning, "a second warning: %s", message);
    warning = format("%s", message);
}

static inline int begin(void **state)
{
    settings = (struct read_settings){ .warn = keep_warning };
    flags = READ_PLAIN_TOO;
    return test_begin(state);
}

#define READING_TEST(function) cmocka_unit_test_setup_teardown(function, begin, test_end)

static inline const char *join_words(const char *text, const struct word *words, size_t count)
{
    const char *joined = "";
    for (size_t i = 0; i < count; i++)
        joined = format("%s%s%.*s", joined, i ? "|" : "", (int)(words[i].end - words[i].start),
                        text + words[i].start);
    return joined;
}

/* "Ana|ran: 0-1 PER; ..."; NULL if the file is refused. */
static inline const char *describe_file(const char *path)
{
    struct corpus corpus = { 0 };
    struct names types = { 0 };
    warning = NULL;
    const char *text = corpus_read(&corpus, &types, path, &settings, flags, &err) ? "" : NULL;
    CHECK(!(flags & READ_WORDS_ONLY) || types.count == 0, "the types grew");
    for (size_t i = 0; text && i < corpus.count; i++) {
        const struct sentence *s = &corpus.items[i];
        text = format("%s%s%s: %s", text, i ? "; " : "", join_words(s->text, s->words, s->n_words),
                      describe_spans(s->spans, s->n_spans, &types));
    }
    corpus_free(&corpus);
    names_free(&types);
    return text;
}

static inline void check_reads(const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *read = describe_file(write_text("data", cases[i][0]));
        CHECK(read, "%s: %s", cases[i][0], err.message);
        assert_string_equal(read, cases[i][1]);
    }
}

static inline void check_refusals(const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        CHECK(!describe_file(write_text("data", cases[i][0])), "%s was read", cases[i][0]);
        assert_contains(err.message, cases[i][1]);
        err = (struct error){ 0 };
    }
}
