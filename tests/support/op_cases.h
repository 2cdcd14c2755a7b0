/* Cases that call every op, on sizes below, at and past the tiles of each backend. A device passes
 * if it gives what the portable CPU kernels give, and those are checked against formulas elsewhere.
 */
#pragma once

#include "support.h"

struct trial;

struct op_case {
    const char *name;
    void (*run)(struct trial *trial, const size_t *sizes);
    size_t sizes[6];
    bool linear;                            /* its error depends on the device's precision */
    bool has_activations;                   /* as all of those do: it can run where they are bf16 */
    enum { SMALL, LARGE, FULL_SIZE } scale; /* the last as in BERT-base: too slow for a stand-in */
};

extern const struct op_case op_cases[]; /* ends with no name */

/* The largest relative error among the case's results; NaN if any is not finite. Unless `repeats`
 * is NULL, it says whether a second run gave the same bits. */
double op_case_error(const struct op_case *c, const struct device *dev, bool *repeats);

/* Runs the full-size cases or the rest: all, or for a reduced precision those that it changes. */
void assert_op_cases(const struct device *dev, bool full_size);
