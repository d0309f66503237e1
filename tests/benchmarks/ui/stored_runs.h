#pragma once

#include <filesystem>
#include <functional>

// Databases of made-up runs, of the sizes that the dashboard has to cope with.
namespace shardtune {

/// 1,000 runs of 100 trials each.
void storeHistory(const std::filesystem::path& file);

/// A trial with a million readings, a million memory samples, and a log of 1 GB with one "needle" at its end.
void storeLongTrial(const std::filesystem::path& file);

/// Adds 1,000 memory samples and 1,000 readings a second to a new run, for as long as `goesOn` says.
void streamTrial(const std::filesystem::path& file, const std::function<bool()>& goesOn);

} // namespace shardtune
