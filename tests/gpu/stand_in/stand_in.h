#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <functional>
#include <string>
#include <vector>

// A stand-in for the CUDA runtime, cuBLAS and NCCL, compiled against their real headers. Ranks are threads, device
// memory is host memory, and each stream is a thread, so work really is asynchronous. It records each breach of
// the libraries' rules. Calls that could block for ever, such as cudaStreamSynchronize, are missing on purpose.
namespace shardtune::test::stand_in {

struct Machine {
    bool hasDriver = true;
    int gpus = 8;
    std::size_t bytesPerGpu = std::size_t{1} << 30U;
    /// From now on every communicator reports a remote error.
    std::atomic<bool> networkIsDown = false;
    std::atomic<int> liveCommunicators = 0;
    std::atomic<int> aborts = 0;
};

Machine& machine();
/// Also resets the machine. Memory that is still allocated counts as a breach.
std::vector<std::string> takeBreaches();

// For the stand-in's own parts.
void require(bool holds, const std::string& rule);
/// The device that this thread has selected, or -1.
int currentDevice();
/// Checks that the range lies inside one live allocation.
void requireDeviceMemory(const void* start, std::size_t bytes, const std::string& what);
void enqueue(cudaStream_t stream, std::function<void()> work);

} // namespace shardtune::test::stand_in
