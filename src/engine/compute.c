#include "engine/compute.h"

#include "base/threads.h"
#include "nn/cpu/cpu.h"
#include "nn/cuda/cuda.h"

#define FIELD(name) offsetof(struct compute, name)

static const char *const device_names[] = { "cpu", "cuda", NULL };
const char *const precision_names[] = { "fp32", "tf32", "bf16", "int16", "int8", "auto", NULL };

const struct option_spec compute_options[] = {
    { "device", OPTION_CHOICE, FIELD(device), "cpu",
      "where to compute; cuda:N is the GPU of that number, from 0", .max = 1023,
      .choices = device_names, .numbered = FIELD(named_gpu) },
    { "precision", OPTION_CHOICE, FIELD(precision), "fp32",
      "of the encoder's products; tf32: cuda; int16, int8: cpu; auto: the fastest that keeps F1",
      .choices = precision_names },
    { "threads", OPTION_COUNT, FIELD(threads), "0", "0: one for each core that it may use",
      .max = MAX_THREADS },
    { 0 },
};

/* Whether the device has that precision, for that work. */
static bool check_precision(struct compute compute, struct error *err)
{
    const bool on_gpu = compute.device == DEVICE_CUDA;
    if (!on_gpu && compute.precision == PRECISION_TF32)
        return error_set(err, ERROR_USAGE,
                         "--precision=tf32 needs --device=cuda; on a CPU, use bf16");
    if (on_gpu && (compute.precision == PRECISION_INT16 || compute.precision == PRECISION_INT8))
        return error_set(err, ERROR_USAGE, "--precision=%s needs --device=cpu; on a GPU, use bf16",
                         precision_names[compute.precision]);
    if (compute.training && compute.precision == PRECISION_INT8)
        return error_set(err, ERROR_USAGE,
                         "--precision=int8 is only for inference; train in fp32, bf16 or int16, "
                         "and then give it to tag or eval");
    return true;
}

static const struct device *open_gpu(struct compute compute, struct error *err)
{
    const struct gpu_choice gpu = { compute.local_rank + max_size(compute.named_gpu, 1) - 1,
                                    .wraps = compute.named_gpu == 0,
                                    .is_private = compute.is_command };
    if (compute.precision != PRECISION_AUTO)
        return cuda_open(gpu, (enum precision)compute.precision, err);
    const struct device *dev = cuda_open(gpu, PRECISION_BF16, &(struct error){ 0 });
    return dev ? dev : cuda_open(gpu, PRECISION_FP32, err); /* an older card */
}

static const struct device *open_cpu(struct compute compute, struct error *err)
{
    const struct cpu_level *level = cpu_choose_level(err);
    if (!level)
        return NULL;
    if (compute.precision != PRECISION_AUTO)
        return cpu_device_at(level, (enum precision)compute.precision);
    return cpu_device_at(level,
                         compute.training ? level->fastest_training : level->fastest_inference);
}

const struct device *compute_open(struct compute compute, struct error *err)
{
    if (!check_precision(compute, err))
        return NULL;
    return compute.device == DEVICE_CUDA ? open_gpu(compute, err) : open_cpu(compute, err);
}

const struct device *compute_suit(struct compute compute, const struct device *dev,
                                  const struct family *family)
{
    if (compute.precision != PRECISION_AUTO || dev->precision != PRECISION_INT8 ||
        !family->has_outliers)
        return dev;
    compute.training = true; /* which never takes int8 */
    return open_cpu(compute, &(struct error){ 0 });
}

void compute_close(const struct device *dev)
{
    if (dev && !dev->is_host)
        cuda_close(dev);
}
