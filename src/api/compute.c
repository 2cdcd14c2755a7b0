#include "api/compute.h"

#include "nn/cpu/cpu.h"
#include "nn/cuda/cuda.h"

#define FIELD(name) offsetof(struct compute, name)

static const char *const device_names[] = { "cpu", "cuda", NULL };
const char *const precision_names[] = { "fp32", "tf32", "bf16", "int8", NULL };

const struct option_spec compute_options[] = {
    { "device", OPTION_CHOICE, FIELD(device), "cpu", "where to compute", .choices = device_names },
    { "precision", OPTION_CHOICE, FIELD(precision), "fp32",
      "of the encoder's products; tf32, bf16: cuda; int8: cpu", .choices = precision_names },
    { "threads", OPTION_COUNT, FIELD(threads), "0", "0: one for each core", .max = 1024 },
    { 0 },
};

bool compute_check(struct compute compute, struct error *err)
{
    const bool on_gpu = compute.device == DEVICE_CUDA;
    if (!on_gpu && (compute.precision == PRECISION_TF32 || compute.precision == PRECISION_BF16))
        return error_set(err, "--precision tf32 and bf16 need --device cuda");
    if (on_gpu && compute.precision == PRECISION_INT8)
        return error_set(err, "--precision int8 needs --device cpu; on a GPU, use bf16");
    return true;
}

const struct device *compute_open(struct compute compute, struct error *err)
{
    const enum precision precision = (enum precision)compute.precision;
    if (!compute_check(compute, err))
        return NULL;
    return compute.device == DEVICE_CUDA ? cuda_open(compute.gpu, precision, err)
                                         : cpu_device_at(cpu_best_level(), precision);
}

void compute_close(const struct device *dev)
{
    if (dev && !dev->is_host)
        cuda_close(dev);
}
