/* A tokenizer to and from the text of a tokenizer.json. */
#pragma once

#include "base/json.h"
#include "text/tokenizer.h"

/* The text must lie in the tokenizer's arena, with a NUL after it. Messages start with `name`.
 * `settings` are as in tokenizer_config.json, and may be NULL. They overrule BERT's switches. */
bool tokenizer_from_json(struct tokenizer *tokenizer, const char *text, size_t size,
                         const json_t *settings, const char *name, struct error *err);
/* Of one that is not plain, with any tokens that its vocabulary has gained as special ones. With
 * `for_words`, it reads a text's first word as tokenizer_sentence() does. */
bool tokenizer_to_json(struct char_list *text, const struct tokenizer *tokenizer, bool for_words,
                       struct error *err);

/* Makes a plain tokenizer of one that has only its vocabulary. */
bool tokenizer_make_plain(struct tokenizer *tokenizer, const json_t *settings, struct error *err);
/* BERT's switches, as such settings. */
json_t *tokenizer_settings_to_json(const struct tokenizer *tokenizer);
