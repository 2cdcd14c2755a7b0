/* What `tag` and `audit` share: from their flags to a library tagger that is ready. */
#pragma once

#include "api/library.h"
#include "cli/tag_bank.h"

/* Start from { 0 }. */
struct example_flags {
    struct option_files files, gazetteers;
    struct tag_bank bank;
    const char *model_name;
    size_t scorer;
    struct tagger_choice choice;

    exner_model *model;
    exner_tagger *tagger;
};

/* The flags that both have. */
void examples_add_options(struct options *options, struct example_flags *flags);
/* Reads the examples, opens the model and solves. `scorer` is as in struct model_choice, and a
 * --scorer flag replaces it. Call examples_close() whatever this returns. */
bool examples_open(struct example_flags *flags, struct cli *cli, size_t scorer, struct error *err);
void examples_close(struct example_flags *flags);
