/* Ops that come again, as a CUDA graph: the host then makes one launch for hundreds of kernels.
 *
 * The first call runs them plainly, which loads their code and grows the scratch memory. The second
 * records them. A graph holds the addresses of that memory, so it is recorded again if that moves.
 */
#include "nn/cuda/backend.cuh"

#include <stdlib.h>

struct recording {
    cudaGraphExec_t graph;
    size_t scratch_moves; /* when it was recorded */
};

static void drop_graph(const struct device *dev, struct recording *recording)
{
    if (recording->graph)
        check(dev, cudaGraphExecDestroy(recording->graph));
    recording->graph = NULL;
}

static void record(const struct device *dev, struct recording *recording, void (*ops)(void *),
                   void *context)
{
    const cuda_state *s = state_of(dev);
    cudaGraph_t graph = NULL;
    drop_graph(dev, recording);
    if (!is_working(dev) ||
        !check(dev, cudaStreamBeginCapture(s->stream, cudaStreamCaptureModeThreadLocal)))
        return;
    ops(context);
    if (check(dev, cudaStreamEndCapture(s->stream, &graph)))
        check(dev, cudaGraphInstantiateWithFlags(&recording->graph, graph, 0));
    if (graph)
        cudaGraphDestroy(graph);
    recording->scratch_moves = s->scratch_moves;
}

void cuda_replay(const struct device *dev, struct recording **slot, void (*ops)(void *),
                 void *context)
{
    const cuda_state *s = state_of(dev);
    struct recording *recording = *slot;
    if (!recording) {
        *slot = (struct recording *)calloc(1, sizeof **slot);
        ops(context);
        return;
    }
    if (!recording->graph || recording->scratch_moves != s->scratch_moves)
        record(dev, recording, ops, context);
    if (is_working(dev))
        check(dev, cudaGraphLaunch(recording->graph, s->stream));
}

void cuda_forget(const struct device *dev, struct recording *recording)
{
    if (recording)
        drop_graph(dev, recording);
    free(recording);
}
