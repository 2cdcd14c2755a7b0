/* cuBLAS through OpenBLAS's column-major calls, whose arguments mean the same one for one. So the
 * transposes and strides are checked by a library that we did not write. */
#include "cublas_v2.h"
#include "cuda_bf16.h"
#include "stand_in.h"

#include <cblas.h>
#include <vector>

struct host_blas {
    cudaStream_t stream;
};

const char *cublasGetStatusString(cublasStatus_t)
{
    return "the library failed";
}

cublasStatus_t cublasCreate(cublasHandle_t *blas)
{
    *blas = new host_blas{};
    host_gpu.n_objects++;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t blas)
{
    delete blas;
    host_gpu.n_objects--;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t blas, cudaStream_t stream)
{
    blas->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t blas, void *room, size_t bytes)
{
    host::require(blas->stream, "the workspace is set after the stream, which would reset it");
    host::require_device(room, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t)
{
    return CUBLAS_STATUS_SUCCESS;
}

static CBLAS_TRANSPOSE transpose_of(cublasOperation_t op)
{
    return op == CUBLAS_OP_T ? CblasTrans : CblasNoTrans;
}

static CBLAS_UPLO triangle_of(cublasFillMode_t fill)
{
    return fill == CUBLAS_FILL_MODE_UPPER ? CblasUpper : CblasLower;
}

/* Checks a matrix that is [rows, cols] after `op`. Returns how many elements it spans. */
static size_t extent(const void *at, size_t item_size, cublasOperation_t op, int rows, int cols,
                     int step)
{
    if (op == CUBLAS_OP_T)
        std::swap(rows, cols);
    host::require(rows > 0 && cols > 0 && step >= rows, "a leading dimension covers its columns");
    const size_t count = (size_t)(cols - 1) * step + rows;
    host::require_device(at, count * item_size);
    return count;
}

/* What the tensor cores see: tf32 has 10 bits after the point. */
static std::vector<float> widen(const void *x, size_t n, cudaDataType type,
                                cublasComputeType_t compute)
{
    const uint32_t lost = compute == CUBLAS_COMPUTE_32F_FAST_TF32 ? 0x1fff : 0;
    std::vector<float> values(n);
    for (size_t i = 0; i < n; i++)
        values[i] = type == CUDA_R_16BF ? (float)((const __nv_bfloat16 *)x)[i]
                                        : std::bit_cast<float>(((const uint32_t *)x)[i] & ~lost);
    return values;
}

cublasStatus_t cublasGemmEx(cublasHandle_t blas, cublasOperation_t op_a, cublasOperation_t op_b,
                            int m, int n, int k, const void *alpha, const void *a,
                            cudaDataType a_type, int lda, const void *b, cudaDataType b_type,
                            int ldb, const void *beta, void *c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t)
{
    host::require(a_type == b_type && (c_type == CUDA_R_32F || c_type == a_type) &&
                      (a_type == CUDA_R_32F || compute == CUBLAS_COMPUTE_32F),
                  "cuBLAS has a GEMM of these types");
    const size_t item_size = a_type == CUDA_R_16BF ? 2 : 4;
    const size_t a_size = extent(a, item_size, op_a, m, k, lda);
    const size_t b_size = extent(b, item_size, op_b, k, n, ldb);
    const size_t c_size = extent(c, c_type == CUDA_R_16BF ? 2 : 4, CUBLAS_OP_N, m, n, ldc);
    host::enqueue_kernel(
        blas->stream, [=, scale = *(const float *)alpha, keep = *(const float *)beta] {
            std::vector<float> sums = widen(c, c_size, c_type, CUBLAS_COMPUTE_32F);
            cblas_sgemm(CblasColMajor, transpose_of(op_a), transpose_of(op_b), m, n, k, scale,
                        widen(a, a_size, a_type, compute).data(), lda,
                        widen(b, b_size, b_type, compute).data(), ldb, keep, sums.data(), ldc);
            for (size_t i = 0; i < c_size; i++)
                if (c_type == CUDA_R_16BF)
                    ((__nv_bfloat16 *)c)[i] = (__nv_bfloat16)sums[i];
                else
                    ((float *)c)[i] = sums[i];
        });
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSsyrk(cublasHandle_t blas, cublasFillMode_t fill, cublasOperation_t op, int n,
                           int k, const float *alpha, const float *a, int lda, const float *beta,
                           float *c, int ldc)
{
    extent(a, sizeof *a, op, n, k, lda);
    extent(c, sizeof *c, CUBLAS_OP_N, n, n, ldc);
    host::enqueue_kernel(blas->stream, [=, scale = *alpha, keep = *beta] {
        cblas_ssyrk(CblasColMajor, triangle_of(fill), transpose_of(op), n, k, scale, a, lda, keep,
                    c, ldc);
    });
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasStrsm(cublasHandle_t blas, cublasSideMode_t, cublasFillMode_t fill,
                           cublasOperation_t op, cublasDiagType_t, int m, int n, const float *alpha,
                           const float *a, int lda, float *b, int ldb)
{
    extent(a, sizeof *a, op, m, m, lda);
    extent(b, sizeof *b, CUBLAS_OP_N, m, n, ldb);
    host::enqueue_kernel(blas->stream, [=, scale = *alpha] {
        cblas_strsm(CblasColMajor, CblasLeft, triangle_of(fill), transpose_of(op), CblasNonUnit, m,
                    n, scale, a, lda, b, ldb);
    });
    return CUBLAS_STATUS_SUCCESS;
}
