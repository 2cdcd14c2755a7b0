/* A tokenizer as Hugging Face stores it. */
#pragma once

#include "text/tokenizer.h"

/* Reads tokenizer.json or else vocab.txt, with tokenizer_config.json if there is one. `usual_class`
 * is the tokenizer_class of a model that names none. */
bool tokenizer_read_folder(struct tokenizer *tokenizer, const char *folder, const char *usual_class,
                           struct error *err);
