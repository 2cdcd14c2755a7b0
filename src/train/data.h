/* The labelled corpora that a trainer is given, in memory. */
#pragma once

#include "train/settings.h"

struct named_data {
    const char *name; /* for messages: its first file's */
    size_t n_files;
    struct dataset dataset; /* every sentence has a `file` */
};

struct data_list LIST(struct named_data);

/* Start from { 0 }. */
struct training_data {
    struct data_list train; /* one for each corpus; for a supervised objective, one of them all */
    struct data_list dev;
};

/* Reads the settings' files, and copies their corpora in memory. Call training_data_free() whatever
 * this returns. */
bool training_data_read(struct training_data *data, const struct train_settings *settings,
                        struct error *err);
void training_data_free(struct training_data *data);
