/* The folder of a training run: config.ini, log.jsonl, last.h5 and best.h5. */
#pragma once

#include "base/file.h"
#include "base/json.h"
#include "train/settings.h"

#include <stdint.h>

/* Start from { 0 }. */
struct run_folder {
    char last[PATH_MAX], best[PATH_MAX], config[PATH_MAX], log_path[PATH_MAX];
    bool resuming; /* there is a checkpoint to go on from */
    FILE *log;
};

/* Changes nothing on disk. Without --resume, refuses a folder that holds a checkpoint. */
bool run_folder_find(struct run_folder *folder, const struct train_settings *settings,
                     struct error *err);
/* Takes the folder for this run alone, writes config.ini, and cuts the log back to `step` lines. */
bool run_folder_begin(struct run_folder *folder, const struct train_settings *settings, size_t step,
                      struct error *err);
/* Takes over `record`. */
bool run_folder_log(struct run_folder *folder, json_t *record, struct error *err);
void run_folder_close(struct run_folder *folder);

/* The settings that decide the weights, and a digest of the data, as INI lines. */
char *recipe_text(const struct train_settings *settings, uint64_t data_hash, struct arena *arena,
                  struct error *err);
/* Names the first line in which a checkpoint's recipe differs from this one. */
bool recipe_check(const char *recipe, const char *saved, const char *path, struct error *err);
