/* One training step of the tiny model on the fixture's episode, on any device. */
#pragma once

#include "support.h"
#include "train/group.h"

struct objective_case {
    const char *name;
    enum objective_kind objective;
    enum loss_kind loss;
    enum fusion fusion;
    enum match_tags match_tags;
    bool no_crf, io;
    const char *family; /* a folder of tests/fixtures/families; NULL for the tiny BERT */
};

extern const struct objective_case objective_cases[12];
#define N_PYTORCH_CASES 7 /* the first so many have figures in the fixtures */

struct step {
    struct train_settings settings;
    struct model model, anchor;
    struct source source;
    struct supervision supervision;
    struct params *params[2]; /* the encoder's, and any head's */
    size_t n_params;
    struct episode episode;
    struct episode_group group;
};

struct step *step_open(const struct device *dev, const struct objective_case *c, double dropout,
                       double negative_share);
/* Makes room for that many episodes in a pass, where step_open() made room for one. */
void step_widen(struct step *s, size_t n_episodes);
/* Forward and backward. Returns the loss. */
double step_run(void *step);
void step_close(struct step *s);

/* Against PyTorch: a case's loss and gradients, and the weights after ten steps of case `ce`. */
void assert_step_matches_pytorch(const struct device *dev, const struct objective_case *c);
void assert_adamw_matches_pytorch(const struct device *dev, const char *family);
/* The same for each other family, with the cases that their fixtures have. */
void assert_families_match_pytorch(const struct device *dev);

/* A tensor of a family's expected.safetensors. */
float *expected_tensor(const char *family, const char *group, const char *name, size_t rows,
                       size_t cols);

/* Settings for a short run of the tiny model, into a temporary folder. */
struct train_settings tiny_run_settings(const char *out, enum objective_kind objective);
/* A checkpoint of the tiny model that has learnt the names in examples/news.txt. */
const char *train_for_names(size_t steps);
/* Alone, on the CPU. */
bool trains(struct train_settings *settings);

/* source_load() from one file. */
bool load_source(struct source *source, const char *path, const struct model *model,
                 const struct train_settings *settings);
