#pragma once

#include "engine/trial/node/messages.h"

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace shardtune {

/// What Paddle's launcher noted of the GPUs during one trial.
struct GpuLog {
    std::string gpuName;
    std::string driver;
    std::optional<double> memoryMib;
    /// Of whole devices, timed from the first.
    std::vector<RankSample> samples;
};

/// Rows that cannot be read are passed over: a trial that is killed leaves half a line. Throws InputError.
GpuLog readGpuLog(const std::filesystem::path& file);

} // namespace shardtune
