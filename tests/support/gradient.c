#include "gradient.h"

double project(const float *y, const float *weights, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += (double)y[i] * weights[i];
    return sum;
}

double gradient_error(scalar_fn *f, void *context, float *x, const float *gradient, size_t n,
                      double step)
{
    const float *start = arena_copy(&scratch, x, n, sizeof *x, &err);
    const double length = sqrt(project(gradient, gradient, n));
    double worst = 0;
    for (int trial = 0; trial < 4; trial++) {
        const float *direction = trial == 0 ? gradient : random_floats(n);
        const double scale = step / sqrt(project(direction, direction, n));
        double sides[2];
        for (int side = 0; side < 2; side++) {
            for (size_t i = 0; i < n; i++)
                x[i] = (float)(start[i] + (side ? scale : -scale) * direction[i]);
            sides[side] = f(context);
        }
        const double expected = 2 * scale * project(gradient, direction, n);
        const double error = fabs(sides[1] - sides[0] - expected) / (2 * step * length);
        if (isnan(error))
            return error;
        worst = fmax(worst, error);
    }
    memcpy(x, start, n * sizeof *x);
    return worst;
}
