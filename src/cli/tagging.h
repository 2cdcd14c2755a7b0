/* What the commands that find entities share: from their flags to a tagger that is ready. */
#pragma once

#include "cli/cli.h"
#include "engine/tagger.h"

struct tagging_flags {
    struct option_files examples, gazetteers, banks, rules;
    const char *save_bank;
    struct engine_choice choice;
    struct tagger_settings settings;
    bool edits_last; /* of the examples' files, which may then be blank or absent */

    /* Set by tagging_open(). */
    struct engine engine;
    struct tagger *tagger;
    struct names types;   /* that it finds, with those of its rules */
    size_t n_before_last; /* examples, if it edits the last file */
};

/* In a struct tagging_flags. */
extern const struct option_spec example_options[], finding_options[], bank_options[];

/* Reads the examples, opens the model, solves, and saves any bank. Call tagging_close() whatever
 * this returns. */
bool tagging_open(struct tagging_flags *flags, struct cli *cli, struct error *err);
void tagging_close(struct tagging_flags *flags);

/* Warns if a trained head is given a gazetteer that it will not read, or lacks one that it expects.
 * Returns whether there is anything to load. */
bool gazetteer_is_wanted(const struct cli *cli, const struct engine *engine, bool given);

/* If a token classifier was given examples, and no scorer. */
void note_unused_head(const struct cli *cli, const struct engine *engine);
