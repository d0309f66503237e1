#pragma once

#include "engine/trial/node/messages.h"

#include <sys/types.h>

namespace shardtune {

/// NVIDIA's management library, loaded at run time so that shardtune also starts where there is no driver.
/// Whatever the driver does not report is empty.
class Nvml {
public:
    Nvml();
    ~Nvml();
    Nvml(const Nvml&) = delete;
    Nvml& operator=(const Nvml&) = delete;

    /// GPUs are those that CUDA_VISIBLE_DEVICES leaves, in its order. Without a driver there are none.
    int gpuCount() const { return static_cast<int>(m_gpus.size()); }
    std::string driverVersion() const;
    GpuDescription describe(int gpu) const;

    /// By all processes together.
    std::optional<double> usedMib(int gpu) const;
    /// The ids are the host's, which inside a container are not those that its processes have.
    std::map<pid_t, double> usedMibByProcess(int gpu) const;
    /// Fills in clock, power, temperature and throttling.
    void readHealth(int gpu, RankSample& sample) const;

private:
    /// The function's status: 0 for success.
    template <typename... Arguments>
    int call(const char* function, Arguments... arguments) const;
    template <typename... Arguments>
    std::string readText(const char* function, Arguments... arguments) const;
    template <typename Figure, typename... Arguments>
    std::optional<Figure> read(const char* function, Arguments... arguments) const;
    std::vector<void*> visibleGpus() const;

    void* m_library = nullptr;
    bool m_initialised = false;
    std::vector<void*> m_gpus;
};

} // namespace shardtune
