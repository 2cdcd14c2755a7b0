/* One training step of the tiny model on the fixture's episode, on any device. */
#pragma once

#include "support.h"
#include "train/objective.h"

struct objective_case {
    const char *name;
    enum objective_kind objective;
    enum loss_kind loss;
};

extern const struct objective_case objective_cases[4];

struct step {
    struct train_settings settings;
    struct model model, anchor;
    struct source source;
    struct episode episode;
    struct objective objective;
};

struct step *step_open(const struct device *dev, const struct objective_case *c, double dropout,
                       double negative_share);
/* Forward and backward. Returns the loss. */
double step_run(void *step);
void step_close(struct step *s);

/* Settings for a short run of the tiny model, into a temporary folder. */
struct train_settings tiny_run_settings(const char *out, enum objective_kind objective);
