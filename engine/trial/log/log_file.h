#pragma once

#include "engine/trial/log/failure_watch.h"

#include <filesystem>
#include <vector>

namespace shardtune {

struct LogReport {
    /// Every reading in file order, repeats from other ranks included.
    std::vector<double> values;
    std::optional<Finding> failure;

    TrialStatus outcome() const { return failure ? failure->sign.status : TrialStatus::Ok; }
};

/// Reads a finished log by its text alone. `metricName` may be empty. Throws InputError.
LogReport readLogFile(const std::filesystem::path& file, std::string_view metricName);

} // namespace shardtune
