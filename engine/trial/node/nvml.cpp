#include "engine/trial/node/nvml.h"

#include "engine/core/text.h"
#include "engine/core/units.h"

#include <algorithm>
#include <array>

#include <dlfcn.h>

namespace shardtune {
namespace {

// The driver ships no header, so the parts of its stable interface that are needed are declared here.
struct NvmlMemory {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
};

/// The layout of version 2 of the process query. That of version 3 differs between drivers.
struct NvmlProcess {
    unsigned int id;
    unsigned long long usedBytes;
    unsigned int gpuInstance;
    unsigned int computeInstance;
};

constexpr int kNvmlFunctionNotFound = 13;
constexpr int kNvmlSmClock = 1;
constexpr int kNvmlCoreTemperature = 0;
constexpr unsigned long long kNvmlNotAvailable = ~0ULL;
/// Power cap, hardware slowdown, both kinds of thermal slowdown and power brake. Being idle is not among them.
constexpr unsigned long long kNvmlSlowdowns = 0x4U | 0x8U | 0x20U | 0x40U | 0x80U;

double mibOf(unsigned long long bytes)
{
    return static_cast<double>(bytes) / kBytesPerMib;
}

} // namespace

template <typename... Arguments>
int Nvml::call(const char* function, Arguments... arguments) const
{
    void* symbol = m_library != nullptr ? dlsym(m_library, function) : nullptr;
    return symbol != nullptr ? reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...) : kNvmlFunctionNotFound;
}

template <typename... Arguments>
std::string Nvml::readText(const char* function, Arguments... arguments) const
{
    constexpr unsigned kLongestText = 96;
    std::array<char, kLongestText + 1> text{};
    return call(function, arguments..., text.data(), kLongestText) == 0 ? text.data() : "";
}

template <typename Figure, typename... Arguments>
std::optional<Figure> Nvml::read(const char* function, Arguments... arguments) const
{
    Figure figure{};
    return call(function, arguments..., &figure) == 0 ? std::optional(figure) : std::nullopt;
}

Nvml::Nvml() : m_library(dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL))
{
    m_initialised = call("nvmlInit_v2") == 0;
    if (m_initialised) {
        m_gpus = visibleGpus();
    }
}

Nvml::~Nvml()
{
    if (m_initialised) {
        call("nvmlShutdown");
    }
}

std::vector<void*> Nvml::visibleGpus() const
{
    std::vector<void*> all;
    const unsigned count = read<unsigned>("nvmlDeviceGetCount_v2").value_or(0);
    for (unsigned index = 0; index < count; ++index) {
        if (const auto gpu = read<void*>("nvmlDeviceGetHandleByIndex_v2", index)) {
            all.push_back(*gpu);
        }
    }
    const char* selection = std::getenv("CUDA_VISIBLE_DEVICES");
    if (selection == nullptr) {
        return all;
    }

    std::vector<void*> visible;
    for (const std::string& entry : split(selection, ',')) {
        const std::string name(trimmed(entry));
        const auto byUuid = std::ranges::find_if(all, [&](void* gpu) {
            return name.starts_with("GPU-") && readText("nvmlDeviceGetUUID", gpu).starts_with(name);
        });
        const std::int64_t index = parseInteger(name).value_or(byUuid - all.begin());
        const auto instance =
            name.starts_with("MIG-") ? read<void*>("nvmlDeviceGetHandleByUUID", name.c_str()) : std::nullopt;
        // CUDA, too, stops at the first entry that names no device.
        if (!instance && (index < 0 || index >= std::ssize(all))) {
            break;
        }
        visible.push_back(instance ? *instance : all[index]);
    }
    return visible;
}

std::string Nvml::driverVersion() const
{
    return m_initialised ? readText("nvmlSystemGetDriverVersion") : "";
}

GpuDescription Nvml::describe(int gpu) const
{
    const auto memory = read<NvmlMemory>("nvmlDeviceGetMemoryInfo", m_gpus.at(gpu));
    return {readText("nvmlDeviceGetName", m_gpus.at(gpu)), memory ? std::optional(mibOf(memory->total)) : std::nullopt,
            usedMib(gpu)};
}

std::optional<double> Nvml::usedMib(int gpu) const
{
    const auto memory = read<NvmlMemory>("nvmlDeviceGetMemoryInfo", m_gpus.at(gpu));
    return memory ? std::optional(mibOf(memory->used)) : std::nullopt;
}

std::map<pid_t, double> Nvml::usedMibByProcess(int gpu) const
{
    std::array<NvmlProcess, 256> processes{};
    auto count = static_cast<unsigned>(processes.size());
    std::map<pid_t, double> used;
    if (call("nvmlDeviceGetComputeRunningProcesses_v2", m_gpus.at(gpu), &count, processes.data()) == 0) {
        for (const NvmlProcess& process : std::span(processes).first(count)) {
            if (process.usedBytes != kNvmlNotAvailable) {
                used[static_cast<pid_t>(process.id)] = mibOf(process.usedBytes);
            }
        }
    }
    return used;
}

void Nvml::readHealth(int gpu, RankSample& sample) const
{
    void* device = m_gpus.at(gpu);
    sample.clockMhz = read<unsigned>("nvmlDeviceGetClockInfo", device, kNvmlSmClock);
    sample.temperatureCelsius = read<unsigned>("nvmlDeviceGetTemperature", device, kNvmlCoreTemperature);
    if (const auto milliwatts = read<unsigned>("nvmlDeviceGetPowerUsage", device)) {
        sample.powerWatts = *milliwatts / 1000.0;
    }
    // Newer drivers know the query under a second name, and may drop the first.
    for (const char* query : {"nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"}) {
        if (const auto reasons = read<unsigned long long>(query, device)) {
            sample.throttled = (*reasons & kNvmlSlowdowns) != 0;
            break;
        }
    }
}

} // namespace shardtune
