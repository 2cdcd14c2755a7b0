/* Episodes that share one pass of the encoder. A CPU runs each alone, which is as fast and takes
 * less memory. A GPU needs many to keep it busy. */
#pragma once

#include "train/objective.h"

/* Start from { 0 }. It must not move. */
struct episode_group {
    struct bert_pass pass, anchor_pass;
    size_t count, capacity;       /* episodes */
    struct objective *objectives; /* one for each, or one for all if its method joins them */
    bool frozen;                  /* the episodes leave the encoder alone */
    float *losses;                /* room for those of each episode */
    float *host_losses;           /* of all the runs since group_loss() */
    size_t n_host_losses;
    struct arena arena;
    struct device_arena memory;
};

/* Allocates all that the objective needs for `n_episodes` between two calls of group_loss(), and
 * chooses how many of them share a pass. `common` has what the objective's first part lists. The
 * anchor has the weights that training started from, or is NULL.
 * Call group_free() whatever this returns. */
bool group_init(struct episode_group *group, const struct objective *common,
                const struct bert *anchor, size_t n_episodes, struct error *err);
void group_free(struct episode_group *group);

void group_clear(struct episode_group *group);
/* Adds episode `number`, which has that share of its step's loss. It does not wait for the device,
 * which may still run the episodes before. */
void group_add(struct episode_group *group, const struct episode *episode, size_t number,
               double share);
/* Forward and backward: adds to the weights' gradients. It does not wait either. */
void group_run(struct episode_group *group);
/* The sum of the losses of all runs since the last call. Waits for every fetch so far. */
double group_loss(struct episode_group *group, struct error *err);
/* Encodes the batch, and gives the size of the output and of any head. */
double group_probe(struct episode_group *group, struct error *err);
