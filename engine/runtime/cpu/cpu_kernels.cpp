#include "engine/runtime/cpu/cpu_kernels.h"

#include "engine/runtime/cpu/serial_team.h"

namespace shardtune {
namespace {

// The kernel is passed by value, so that the compiler knows that no store changes its arguments.
template <bool OnlyFloat32, typename Kernel>
[[gnu::flatten]] void runTasks(const Kernel kernel, std::int64_t first, std::int64_t end)
{
    for (std::int64_t task = first; task < end; ++task) {
        kernel(task, SerialTeam<OnlyFloat32>());
    }
}

#ifdef __x86_64__
/// A second copy, so that one build is fast on today's processors and still runs on older ones.
template <typename Kernel>
[[gnu::flatten, gnu::target("avx2,fma")]] void runTasksWithAvx2(const Kernel kernel, std::int64_t first,
                                                                std::int64_t end)
{
    runTasks<true>(kernel, first, end);
}
#endif

template <typename Kernel>
void runFloat32Tasks(const Kernel& kernel, std::int64_t first, std::int64_t end)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        runTasksWithAvx2(kernel, first, end);
        return;
    }
#endif
    runTasks<true>(kernel, first, end);
}

} // namespace

void runTasksOnCpu(const Launch& launch, std::int64_t first, std::int64_t end)
{
    std::visit(
        [&](const auto& kernel) {
            launch.onlyFloat32 ? runFloat32Tasks(kernel, first, end) : runTasks<false>(kernel, first, end);
        },
        launch.kernel);
}

} // namespace shardtune
