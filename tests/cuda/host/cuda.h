/* The driver's types that src/nn/cuda uses, and the way that it finds the driver's calls. */
#pragma once

#include <dlfcn.h>

enum CUresult { CUDA_SUCCESS, CUDA_ERROR_NOT_FOUND = 8 };
using CUcontext = struct host_context *;
using CUdevice = int;

void *host_driver_call(const char *name);
#define dlopen(name, flags) ((void *)host_driver_call)
#define dlsym(driver, name) host_driver_call(name)
