#include "engine/core/parallel.h"

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

namespace shardtune {

void inParallel(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work)
{
    constexpr std::size_t kLeastForAThread = 10'000;
    constexpr std::size_t kMostThreads = 8;
    // Asking for the number of cores reads a file.
    static const std::size_t cores = std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, kMostThreads);
    const std::size_t stretches = std::clamp<std::size_t>(count / kLeastForAThread, 1, cores);

    std::vector<std::future<void>> others;
    for (std::size_t stretch = 1; stretch < stretches; ++stretch) {
        others.push_back(std::async(std::cref(work), count * stretch / stretches, count * (stretch + 1) / stretches));
    }
    work(0, count / stretches);
    std::ranges::for_each(others, &std::future<void>::get);
}

} // namespace shardtune
