/* A tokenizer as Hugging Face stores it. */
#pragma once

#include "base/json.h"
#include "text/tokenizer.h"

/* Reads tokenizer.json or else vocab.txt, then tokenizer_config.json if there is one. */
bool tokenizer_read_folder(struct tokenizer *tokenizer, const char *folder, struct error *err);

/* The switches, under tokenizer_config.json's keys. */
void tokenizer_settings_from_json(struct tokenizer *tokenizer, const json_t *settings);
json_t *tokenizer_settings_to_json(const struct tokenizer *tokenizer);
