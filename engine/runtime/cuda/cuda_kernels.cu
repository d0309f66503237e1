#include "engine/runtime/cuda/cuda_kernels.h"

namespace shardtune {
namespace {

constexpr int kWarpSize = 32;
constexpr int kWarpsPerBlock = 4;

/// A kernel's team on a GPU. Neighbouring lanes take neighbouring elements.
/// The kernels are also host functions, so these must be; only their device halves are ever run.
struct WarpTeam {
    int lane;

    SHARDTUNE_ANYWHERE float load(const kernels::Operand& x, kernels::Index index) const { return x.load(index); }
    SHARDTUNE_ANYWHERE void store(const kernels::Operand& x, kernels::Index index, float value) const
    {
        x.store(index, value);
    }

    template <typename Body>
    SHARDTUNE_ANYWHERE void forEach(int count, Body body) const
    {
        for (int index = lane; index < count; index += kWarpSize) {
            body(index);
        }
#ifdef __CUDA_ARCH__
        __syncwarp();
#endif
    }

    template <typename Term, typename Combination>
    SHARDTUNE_ANYWHERE float reduce(int count, float result, Term term, Combination combined) const
    {
        forEach(count, [&](int index) { result = combined(result, term(index)); });
#ifdef __CUDA_ARCH__
        for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
            result = combined(result, __shfl_xor_sync(0xFFFFFFFFU, result, distance));
        }
#endif
        return result;
    }

    template <typename Term>
    SHARDTUNE_ANYWHERE float sum(int count, Term term) const
    {
        return reduce(count, 0, term, [](float a, float b) { return a + b; });
    }

    template <typename Term>
    SHARDTUNE_ANYWHERE float max(int count, Term term) const
    {
        return reduce(count, kernels::kLowest, term, [](float a, float b) { return kernels::larger(a, b); });
    }

    template <typename Body>
    SHARDTUNE_ANYWHERE void once(Body body) const
    {
        forEach(1, [&](int) { body(); });
    }
};

template <typename Kernel>
__global__ void runWarpPerTask(const Kernel kernel, kernels::Index tasks)
{
    // A whole warp leaves or stays, as the shuffles need.
    const kernels::Index task = kernels::Index{blockIdx.x} * kWarpsPerBlock + threadIdx.x / kWarpSize;
    if (task < tasks) {
        kernel(task, WarpTeam{static_cast<int>(threadIdx.x % kWarpSize)});
    }
}

struct Launcher {
    kernels::Index tasks;
    cudaStream_t stream;

    template <typename Kernel>
    void operator()(const Kernel& kernel) const
    {
        const auto blocks = static_cast<unsigned>((tasks + kWarpsPerBlock - 1) / kWarpsPerBlock);
        runWarpPerTask<<<blocks, kWarpsPerBlock * kWarpSize, 0, stream>>>(kernel, tasks);
    }
};

} // namespace

cudaError_t launchOnGpu(const Launch& launch, cudaStream_t stream)
{
    if (launch.tasks == 0) {
        return cudaSuccess;
    }
    // An earlier call may have left a status that was already dealt with, such as "not ready".
    cudaGetLastError();
    std::visit(Launcher{launch.tasks, stream}, launch.kernel);
    return cudaGetLastError();
}

} // namespace shardtune
