/* Writes a .safetensors file, as PyTorch's libraries do. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct named_tensor {
    const char *name;
    size_t rows, cols;   /* a vector has rows = 0 */
    const float *values; /* on the host */
};

/* Replaces `path` whole or not at all, with F32 tensors that can be mapped. */
bool safetensors_write(const char *path, const struct named_tensor *tensors, size_t count,
                       struct error *err);
