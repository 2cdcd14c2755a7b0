/* The stand-in GPU's streams, events and graphs. A stream runs only as far as someone waits. */
#include "stand_in.h"

#include <deque>
#include <set>
#include <vector>

using host::fault;
using host::require;

struct host_graph {
    std::vector<std::function<void()>> kernels;
};

struct host_stream {
    int gpu;
    std::deque<std::function<void()>> queue;
    size_t n_done, kernels_end; /* positions */
    host_graph *recording;

    size_t end() const
    {
        return n_done + queue.size();
    }
};

struct host_event {
    int gpu;
    host_stream *stream;
    size_t position;
};

static std::set<host_stream *> streams;

int host::gpu_of(cudaStream_t stream)
{
    require(stream != nullptr, "work goes to our own streams");
    return stream->gpu;
}

void host::enqueue(cudaStream_t stream, std::function<void()> work)
{
    require_current(gpu_of(stream));
    require(!stream->recording, "a graph holds only kernels");
    stream->queue.push_back(std::move(work));
}

void host::enqueue_kernel(cudaStream_t stream, std::function<void()> kernel)
{
    require_current(gpu_of(stream));
    if (host_gpu.only_counts)
        kernel = [] {};
    if (stream->recording)
        return stream->recording->kernels.push_back(std::move(kernel));
    host_gpu.counts.kernels++;
    host_gpu.counts.launches++;
    enqueue(stream, std::move(kernel));
    stream->kernels_end = stream->end();
}

static void run_to(host_stream *stream, size_t position)
{
    for (; stream->n_done < position; stream->n_done++, stream->queue.pop_front())
        if (fault == cudaSuccess)
            stream->queue.front()();
}

static cudaError_t wait_for(host_stream *stream, size_t position)
{
    if (stream->n_done >= position)
        return fault;
    host::expose_memory(true);
    run_to(stream, position);
    host::expose_memory(false);
    bool idle = true;
    for (const host_stream *other : streams) {
        require(!other->recording, "nothing waits while a graph is recorded");
        idle = idle && other->n_done >= other->kernels_end;
    }
    host_gpu.counts.waits++;
    host_gpu.counts.idle_waits += idle;
    return fault;
}

void host::finish_all_streams()
{
    for (host_stream *stream : streams)
        wait_for(stream, stream->end());
}

cudaError_t host::launch(const cudaLaunchConfig_t &config, const std::function<void()> &thread)
{
    const dim3 grid = config.gridDim;
    const unsigned threads = config.blockDim.x;
    if (!host_gpu.has_code)
        return cudaErrorNoKernelImageForDevice;
    if (grid.x == 0 || grid.x > INT32_MAX || grid.y == 0 || grid.y > 65535 || threads > 1024)
        return cudaErrorInvalidConfiguration;
    enqueue_kernel(config.stream, [=] {
        if (host_gpu.fault_after-- == 0)
            fault = cudaErrorLaunchFailure;
        else
            run_grid(grid, threads, thread);
    });
    return fault;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned)
{
    streams.insert(*stream = new host_stream{ host_gpu_current(), {}, 0, 0, nullptr });
    host_gpu.n_objects++;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return wait_for(stream, stream->end());
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    streams.erase(stream);
    delete stream;
    host_gpu.n_objects--;
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned)
{
    *event = new host_event{ host_gpu_current(), nullptr, 0 };
    host_gpu.n_objects++;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    require(event->gpu == stream->gpu && !stream->recording, "an event is of its stream's GPU");
    event->stream = stream;
    event->position = stream->end();
    return fault;
}

/* In reverse, the other stream runs far ahead, which shows a source that is overwritten too soon.
 */
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned)
{
    host::enqueue(stream, [other = event->stream, position = event->position] {
        run_to(other, host_gpu.reversed ? other->end() : position);
    });
    return fault;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return event->stream ? wait_for(event->stream, event->position) : fault;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    delete event;
    host_gpu.n_objects--;
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, int)
{
    require(!stream->recording, "a stream records one graph at a time");
    stream->recording = new host_graph;
    host_gpu.n_objects++;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    *graph = stream->recording;
    stream->recording = nullptr;
    return fault;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *ready, cudaGraph_t graph, unsigned)
{
    *ready = new host_graph(*graph);
    host_gpu.n_objects++;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream)
{
    for (const auto &kernel : graph->kernels)
        host::enqueue(stream, kernel);
    stream->kernels_end = stream->end();
    host_gpu.counts.kernels += graph->kernels.size();
    host_gpu.counts.launches++;
    return fault;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    delete graph;
    host_gpu.n_objects--;
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph)
{
    return cudaGraphDestroy(graph);
}
