/* `tag --bank` and `--save-bank`: examples that were encoded in an earlier run. */
#pragma once

#include "cli/cli.h"
#include "infer/bank_file.h"

/* Start from { 0 }, and end with saved_bank_free(). With neither flag, the functions do nothing. */
struct tag_bank {
    struct option_files from;
    const char *to;
    struct saved_bank saved;
};

void tag_bank_add_options(struct options *options, struct tag_bank *flags);
/* Fills the empty corpus, and sets the flags that the bank was saved with, unless they are given.
 */
bool tag_bank_read(struct tag_bank *flags, struct cli *cli, struct corpus *corpus,
                   struct names *types, struct error *err);
/* Once more examples have joined the corpus: none may repeat one of the bank's. */
bool tag_bank_check_new(const struct tag_bank *flags, const struct corpus *corpus,
                        struct error *err);
/* After a failure to load the model: says what the bank asked for. Returns false. */
bool tag_bank_blame(const struct tag_bank *flags, struct error *err);
/* Lends the saved encodings to `bank`, if they are still what its encoder would give. */
bool tag_bank_lend(const struct tag_bank *flags, const struct cli *cli, struct bank *bank,
                   size_t layer, struct error *err);
bool tag_bank_save(const struct tag_bank *flags, const struct cli *cli, const struct bank *bank,
                   const struct names *types, size_t layer, struct error *err);
