/* Patterns for what is always an entity, and for what never is. They and the text are compared in
 * their composed forms, so what a reader cannot see does not count. docs/rules.md has the file. */
#pragma once

#include "base/composed.h"
#include "data/corpus.h"

struct rule {
    bool always;      /* or else never */
    const char *type; /* NULL for any */
    const char *pattern, *file;
    size_t line;
    struct pcre2_real_code_8 *code;
};

/* Start from { 0 }. Once read, any number of threads may match with them. */
struct rules {
    struct LIST(struct rule) list;
    struct names types; /* of the `always` rules */
    struct arena arena;
};

/* Appends a file's rules. Call rules_free() whatever this returns. */
bool rules_read(struct rules *rules, const char *path, const char *encoding, struct error *err);
void rules_free(struct rules *rules);

/* One thread's use of some rules. A pattern that takes too long is an error, and never a miss. */
struct matcher {
    const struct rules *rules;
    struct pcre2_real_match_data_8 *data;
    struct pcre2_real_match_context_8 *context;
    const char *text;
    struct composed subject; /* the text, or the entity, that is being matched */
    size_t length, steps;
    double deadline; /* on the thread's clock; 0 until it is first needed */
};

/* It must not move. Call matcher_free() whatever this returns. */
bool matcher_init(struct matcher *matcher, const struct rules *rules, struct error *err);
void matcher_free(struct matcher *matcher);
/* Starts on a text of valid UTF-8. */
void matcher_set_text(struct matcher *matcher, const char *text);

/* Bytes [start, end) of the text, which rule number `rule` matched. */
struct hit {
    size_t start, end, rule;
};

struct hit_list LIST(struct hit);

/* Appends the matches of every `always` rule, without white space at their ends. */
bool matcher_find(struct matcher *matcher, struct hit_list *hits, struct error *err);
/* The first `never` rule for this type that matches the whole of text[start, end); or NOT_FOUND. */
size_t matcher_forbids(struct matcher *matcher, size_t start, size_t end, const char *type,
                       struct error *err);
