/* Precision, recall and F1, overall and by type. tallies: [n_draws, types->count]. Types that were
 * neither there nor predicted are left out. */
#pragma once

#include "base/json.h"
#include "data/metrics.h"

/* {"f1", "f1_sd", "precision", "recall", "gold", "predicted", "types": {name: the same}} */
json_t *scores_json(const struct tally *tallies, size_t n_draws, const struct names *types);
void scores_table(FILE *out, const struct tally *tallies, size_t n_draws,
                  const struct names *types);
