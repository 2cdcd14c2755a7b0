#include "nn/mpi/nccl_sum.h"

#include "nn/cuda/cuda.h"

#include <mpi.h>
#include <nccl.h>

static bool check(const struct ranks *ranks, ncclResult_t result, struct error *err)
{
    return result == ncclSuccess ||
           error_set(err, ERROR_DEVICE,
                     "NCCL, on rank %zu: %s; give each rank a GPU of its own, and set "
                     "NCCL_DEBUG=WARN to see the cause",
                     ranks->rank, ncclGetErrorString(result));
}

bool nccl_connect(struct ranks *ranks, const struct device *dev, struct error *err)
{
    ncclUniqueId id = { 0 };
    cuda_make_current(dev);
    if (ranks->rank == 0)
        check(ranks, ncclGetUniqueId(&id), err);
    if (!ranks_agree(ranks, err))
        return false;
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    ncclComm_t peers = NULL;
    ranks->cut_off =
        !check(ranks, ncclCommInitRank(&peers, (int)ranks->count, id, (int)ranks->rank), err);
    ranks->nccl = peers;
    return !ranks->cut_off;
}

bool nccl_sum(struct ranks *ranks, const struct device *dev, float *x, size_t n, struct error *err)
{
    cudaStream_t stream = cuda_stream(dev);
    ncclResult_t result = ncclAllReduce(x, x, n, ncclFloat, ncclSum, ranks->nccl, stream);
    /* After a network failure the stream never ends, so a plain wait would hang. */
    cudaError_t status = cudaErrorNotReady;
    while (result == ncclSuccess && (status = cudaStreamQuery(stream)) == cudaErrorNotReady)
        ncclCommGetAsyncError(ranks->nccl, &result);
    if (result == ncclSuccess && status != cudaSuccess)
        result = ncclUnhandledCudaError;
    ranks->cut_off = !check(ranks, result, err);
    return !ranks->cut_off;
}

void nccl_close(struct ranks *ranks)
{
    if (ranks->nccl)
        ncclCommDestroy(ranks->nccl);
}
