/* The GPU's memory, and the ways to and from it, both through pinned buffers. */
#include "nn/cuda/backend.cuh"

#include <string.h>

constexpr size_t UPLOAD_HALF = (size_t)8 << 20; /* bytes: more than a step uploads */
constexpr size_t FETCH_RING = (size_t)16 << 20; /* and more than two lots of scores */

void *allocate(const struct device *dev, size_t bytes, struct error *no_room)
{
    const cuda_state *s = state_of(dev);
    void *memory = NULL;
    if (!is_working(dev))
        return NULL;
    const cudaError_t status =
        cudaMallocFromPoolAsync(&memory, max_size(bytes, 1), s->pool, s->stream);
    if (status != cudaErrorMemoryAllocation)
        return check(dev, status) ? memory : NULL;
    cudaGetLastError(); /* clears it */
    size_t free_bytes = 0, total = 0;
    cudaMemGetInfo(&free_bytes, &total);
    error_record(no_room, ERROR_MEMORY,
                 "%s: out of memory (%.0f MiB more needed, %.0f free); " MAKE_ROOM,
                 cuda_describe(dev), ceil((double)bytes / MIB), floor((double)free_bytes / MIB));
    return NULL;
}

void *cuda_alloc(const struct device *dev, size_t bytes, struct error *err)
{
    struct error no_room = {};
    void *memory = allocate(dev, bytes, &no_room);
    if (memory)
        cuda_zero(dev, memory, bytes);
    else if (report(dev, err))
        pass_on(&no_room, err);
    return memory;
}

void cuda_release(const struct device *dev, void *memory)
{
    if (memory)
        check(dev, cudaFreeAsync(memory, state_of(dev)->stream));
}

void cuda_zero(const struct device *dev, void *memory, size_t bytes)
{
    if (is_working(dev) && bytes > 0)
        check(dev, cudaMemsetAsync(memory, 0, bytes, state_of(dev)->stream));
}

void *scratch_bytes(const struct device *dev, unsigned slot, size_t bytes)
{
    cuda_state *s = state_of(dev);
    auto *room = &s->scratch[slot];
    if (bytes > room->bytes) {
        cuda_release(dev, room->memory);
        room->bytes = bytes + bytes / 4; /* batches vary */
        room->memory = allocate(dev, room->bytes, &s->failure);
        s->scratch_moves++;
    }
    return room->memory;
}

void cuda_upload(const struct device *dev, void *to, const void *from_host, size_t bytes)
{
    cudaStream_t stream = state_of(dev)->stream;
    uploads *up = &state_of(dev)->up;
    for (size_t done = 0, part; done < bytes; done += part, up->used += part) {
        if (up->used == UPLOAD_HALF) {
            check(dev, cudaEventRecord(up->emptied[up->half], stream));
            up->half = 1 - up->half;
            up->used = 0;
            check(dev, cudaEventSynchronize(up->emptied[up->half]));
        }
        if (!is_working(dev))
            return;
        part = min_size(bytes - done, UPLOAD_HALF - up->used);
        char *pinned = up->pinned + up->half * UPLOAD_HALF + up->used;
        memcpy(pinned, (const char *)from_host + done, part);
        check(dev,
              cudaMemcpyAsync((char *)to + done, pinned, part, cudaMemcpyHostToDevice, stream));
    }
}

/* Hands the host all the fetches before that one, or drops them if the device has failed. */
static void land_before(const struct device *dev, uint64_t end)
{
    fetches *down = &state_of(dev)->down;
    if (down->n_landed < end && is_working(dev))
        check(dev, cudaEventSynchronize(down->at[(end - 1) % MAX_FETCHES].arrived));
    for (; down->n_landed < end; down->n_landed++) {
        const fetch *next = &down->at[down->n_landed % MAX_FETCHES];
        if (is_working(dev))
            memcpy(next->to_host, down->pinned + next->position % FETCH_RING, next->bytes);
    }
}

/* The next entry, with that many bytes in one piece of the ring. It waits only if either is full.
 */
static fetch *next_fetch(const struct device *dev, size_t bytes)
{
    fetches *down = &state_of(dev)->down;
    if (down->position % FETCH_RING + bytes > FETCH_RING)
        down->position += FETCH_RING - down->position % FETCH_RING;
    while (down->n_landed < down->count &&
           (down->count - down->n_landed == MAX_FETCHES ||
            down->position + bytes > down->at[down->n_landed % MAX_FETCHES].position + FETCH_RING))
        land_before(dev, down->n_landed + 1);
    fetch *next = &down->at[down->count++ % MAX_FETCHES];
    if (!next->arrived)
        check(dev, cudaEventCreateWithFlags(&next->arrived, cudaEventDisableTiming));
    next->position = down->position;
    next->bytes = bytes;
    down->position += bytes;
    return next;
}

/* The ops' stream makes only a fast copy within the GPU. The slow one, to the host, is in a stream
 * of its own, beside the ops that come next. */
uint64_t cuda_fetch(const struct device *dev, void *to_host, const void *from, size_t bytes)
{
    cudaStream_t stream = state_of(dev)->stream;
    const fetches *down = &state_of(dev)->down;
    for (size_t done = 0, part; done < bytes && is_working(dev); done += part) {
        part = min_size(bytes - done, FETCH_RING / 4);
        fetch *own = next_fetch(dev, part);
        own->to_host = (char *)to_host + done;
        char *held = down->held + own->position % FETCH_RING;
        char *pinned = down->pinned + own->position % FETCH_RING;
        if (is_working(dev) &&
            check(dev, cudaMemcpyAsync(held, (const char *)from + done, part,
                                       cudaMemcpyDeviceToDevice, stream)) &&
            check(dev, cudaEventRecord(down->is_held, stream)) &&
            check(dev, cudaStreamWaitEvent(down->stream, down->is_held, 0)) &&
            check(dev, cudaMemcpyAsync(pinned, held, part, cudaMemcpyDeviceToHost, down->stream)))
            check(dev, cudaEventRecord(own->arrived, down->stream));
    }
    return down->count;
}

bool cuda_wait(const struct device *dev, uint64_t fetch, struct error *err)
{
    const uint64_t count = state_of(dev)->down.count;
    land_before(dev, fetch < count ? fetch : count);
    return report(dev, err);
}

/* The pool holds on to what is released, since the next batch wants the same again. It is our own,
 * so the program's default pool stays as it was. */
static bool open_pool(const struct device *dev, int gpu)
{
    cuda_state *s = state_of(dev);
    cudaMemPoolProps kind = {};
    kind.allocType = cudaMemAllocationTypePinned;
    kind.location.type = cudaMemLocationTypeDevice;
    kind.location.id = gpu;
    uint64_t keep = UINT64_MAX;
    return check(dev, cudaMemPoolCreate(&s->pool, &kind)) &&
           check(dev, cudaMemPoolSetAttribute(s->pool, cudaMemPoolAttrReleaseThreshold, &keep));
}

bool memory_open(const struct device *dev, int gpu)
{
    cuda_state *s = state_of(dev);
    return open_pool(dev, gpu) &&
           check(dev, cudaMallocHost((void **)&s->up.pinned, 2 * UPLOAD_HALF)) &&
           check(dev, cudaEventCreateWithFlags(&s->up.emptied[0], cudaEventDisableTiming)) &&
           check(dev, cudaEventCreateWithFlags(&s->up.emptied[1], cudaEventDisableTiming)) &&
           check(dev, cudaMallocHost((void **)&s->down.pinned, FETCH_RING)) &&
           check(dev, cudaEventCreateWithFlags(&s->down.is_held, cudaEventDisableTiming)) &&
           check(dev, cudaStreamCreateWithFlags(&s->down.stream, cudaStreamNonBlocking)) &&
           (s->down.held = (char *)allocate(dev, FETCH_RING, &s->failure));
}

static void destroy(cudaEvent_t event)
{
    if (event)
        cudaEventDestroy(event);
}

void memory_close(const struct device *dev)
{
    const cuda_state *s = state_of(dev);
    if (s->down.stream)
        cudaStreamSynchronize(s->down.stream);
    cuda_release(dev, s->down.held);
    for (const auto &room : s->scratch)
        cuda_release(dev, room.memory);
    if (s->stream)
        cudaStreamSynchronize(s->stream);
    for (const fetch &entry : s->down.at)
        destroy(entry.arrived);
    destroy(s->down.is_held);
    destroy(s->up.emptied[0]);
    destroy(s->up.emptied[1]);
    if (s->down.stream)
        cudaStreamDestroy(s->down.stream);
    cudaFreeHost(s->down.pinned);
    cudaFreeHost(s->up.pinned);
    if (s->pool)
        cudaMemPoolDestroy(s->pool);
}
