/* Finite differences, for checking a hand-written backward. */
#pragma once

#include "support.h"

/* A scalar function of arrays that the caller keeps in `context`. */
typedef double scalar_fn(void *context);

/* How far `gradient` is from central differences of f in x [n], along a few random directions and
 * along itself, as a share of the gradient's length. */
double gradient_error(scalar_fn *f, void *context, float *x, const float *gradient, size_t n,
                      double step);

#define assert_gradient(f, context, x, gradient, n)                                                \
    do {                                                                                           \
        const double error = gradient_error(f, context, x, gradient, n, 2e-2);                     \
        CHECK(error <= 2e-3, "gradient of %s: error %g", #x, error);                               \
    } while (0)

/* The sum of y * weights: a scalar whose gradient in y is `weights`. */
double project(const float *y, const float *weights, size_t n);
