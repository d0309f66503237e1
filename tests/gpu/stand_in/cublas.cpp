#include "tests/gpu/stand_in/stand_in.h"

#include "engine/runtime/device.h"

#include <cublas_v2.h>

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): the names are
// cuBLAS's.
struct cublasContext {
    cudaStream_t stream = nullptr;
};

namespace shardtune::test::stand_in {
namespace {

/// A batch of column-major matrices, seen with `rows` x `columns` after any transposition.
struct BlasBatch {
    const void* data;
    cudaDataType type;
    int leading;
    long long stride;
    bool transposed;
    int rows;
    int columns;

    kernels::Operand operand() const
    {
        return {const_cast<void*>(data),
                type == CUDA_R_32F ? DataType::Float32 : (type == CUDA_R_16F ? DataType::Float16 : DataType::BFloat16)};
    }

    long long indexOf(int matrix, int row, int column) const
    {
        return matrix * stride + (transposed ? column + 1LL * row * leading : row + 1LL * column * leading);
    }

    void check(int matrices) const
    {
        require(leading >= (transposed ? columns : rows), "a leading dimension must cover the stored rows");
        requireDeviceMemory(data, (indexOf(matrices - 1, rows - 1, columns - 1) + 1) * bytesOf(operand().type),
                            "a matrix");
    }
};

void multiplyBatch(const BlasBatch& a, const BlasBatch& b, const BlasBatch& c, int matrices, float alpha, float beta)
{
    for (const BlasBatch* batch : {&a, &b, &c}) {
        batch->check(matrices);
    }
    const kernels::Operand left = a.operand();
    const kernels::Operand right = b.operand();
    for (int matrix = 0; matrix < matrices; ++matrix) {
        for (int cell = 0; cell < c.rows * c.columns; ++cell) {
            const int row = cell % c.rows;
            const int column = cell / c.rows;
            float sum = 0;
            for (int inner = 0; inner < a.columns; ++inner) {
                sum += left.load(a.indexOf(matrix, row, inner)) * right.load(b.indexOf(matrix, inner, column));
            }
            const long long at = c.indexOf(matrix, row, column);
            c.operand().store(at, alpha * sum + (beta != 0 ? beta * c.operand().load(at) : 0));
        }
    }
}

} // namespace
} // namespace shardtune::test::stand_in

const char* cublasGetStatusName(cublasStatus_t)
{
    return "an error of the stand-in";
}

cublasStatus_t cublasCreate(cublasHandle_t* handle)
{
    *handle = new cublasContext;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t opA, cublasOperation_t opB, int m,
                                          int n, int k, const void* alpha, const void* a, cudaDataType typeA, int lda,
                                          long long strideA, const void* b, cudaDataType typeB, int ldb,
                                          long long strideB, const void* beta, void* c, cudaDataType typeC, int ldc,
                                          long long strideC, int matrices, cublasComputeType_t precision,
                                          cublasGemmAlgo_t)
{
    namespace stand_in = shardtune::test::stand_in;
    const bool supported = typeA == typeB && (typeC == typeA || typeC == CUDA_R_32F) &&
                           (precision == CUBLAS_COMPUTE_32F || typeA == CUDA_R_32F);
    if (!supported) {
        return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    stand_in::enqueue(handle->stream,
                      [=, scale = *static_cast<const float*>(alpha), kept = *static_cast<const float*>(beta)] {
                          stand_in::multiplyBatch({a, typeA, lda, strideA, opA == CUBLAS_OP_T, m, k},
                                                  {b, typeB, ldb, strideB, opB == CUBLAS_OP_T, k, n},
                                                  {c, typeC, ldc, strideC, false, m, n}, matrices, scale, kept);
                      });
    return CUBLAS_STATUS_SUCCESS;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
