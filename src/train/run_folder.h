/* The folder of a training run: config.ini, run.json, log.jsonl, last.h5 and best.h5. */
#pragma once

#include "base/file.h"
#include "base/json.h"
#include "train/settings.h"

/* Start from { 0 }. */
struct run_folder {
    char last[PATH_MAX], best[PATH_MAX], config[PATH_MAX], about[PATH_MAX], log_path[PATH_MAX];
    bool resuming; /* there is a checkpoint to go on from */
    FILE *log;     /* its lock is the folder's */
};

/* Only looks, as a rank that does not write. */
bool run_folder_find(struct run_folder *folder, const char *out, struct error *err);
/* The same for the writer. It changes nothing on disk, and refuses a folder that is in use, or that
 * holds a run unless that is to be resumed. */
bool run_folder_claim(struct run_folder *folder, const struct train_settings *settings,
                      struct error *err);
/* Removes what a killed run left half written, cuts the log back to `step`, and writes config.ini,
 * and if steps remain, `about` as run.json. Takes over `about`. */
bool run_folder_begin(struct run_folder *folder, const struct train_settings *settings, size_t step,
                      json_t *about, struct error *err);
/* Takes over `record`. A `durable` one, and all before it, outlive a power cut, as the log must
 * wherever its checkpoint does. */
bool run_folder_log(struct run_folder *folder, json_t *record, bool durable, struct error *err);
void run_folder_close(struct run_folder *folder);
