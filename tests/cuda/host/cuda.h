/* The driver's types that src/nn/cuda uses. */
#pragma once

enum CUresult { CUDA_SUCCESS };
using CUcontext = struct host_context *;
