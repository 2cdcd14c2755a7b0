/* Stands in for the backend in a build that links no CUDA library. */
#include "nn/cuda/cuda.h"

const bool cuda_is_built = false;

const struct device *cuda_open(struct gpu_choice choice, enum precision precision,
                               struct error *err)
{
    (void)choice, (void)precision;
    error_set(err, ERROR_DEVICE,
              "cuda: this build has no CUDA backend; build it with `make CUDA=1`, or use "
              "--device=cpu");
    return NULL;
}

const char *cuda_describe(const struct device *dev)
{
    return dev->name;
}

void cuda_close(const struct device *dev)
{
    (void)dev;
}
