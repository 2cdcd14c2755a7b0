/* What the stand-in's own files share. */
#pragma once

#include "cuda_runtime.h"

extern "C" {
#include "host_gpu.h"
}

namespace host
{

extern cudaError_t fault;

/* Refuses a call while another GPU is current, or none. */
void require_current(int gpu);
int gpu_of(cudaStream_t stream);
/* Work that no graph may hold. */
void enqueue(cudaStream_t stream, std::function<void()> work);
void finish_all_streams();
/* The host can touch the device's memory only while that works. */
void expose_memory(bool exposed);
void forget_allocations();

} // namespace host
