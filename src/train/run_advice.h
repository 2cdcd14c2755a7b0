/* Warnings of a run that will disappoint, each with its cure. */
#pragma once

#include "engine/advice.h"
#include "train/trainer.h"

/* It has loaded its model and its sources. A resumed one is warned only of the sources. */
void advise_on_run(const struct trainer *trainer, struct adviser adviser);
