#pragma once

#include "engine/config/config.h"
#include "engine/search/acquisition.h"

#include <functional>
#include <random>
#include <vector>

// The guided search's choices on a made-up cluster, where the truth is known.
namespace shardtune::test {

/// A config's candidates with their predictions.
struct SimulatedJob {
    explicit SimulatedJob(const Config& config);

    std::vector<Strategy> candidates;
    std::vector<Estimate> estimates;
    AcquisitionSettings settings;
};

/// How a cluster departs from the predictions. The errors are standard deviations in log time, drawn for each seed.
struct SimulatedCluster {
    /// For each value of each dimension.
    double errorOfSetting = 0;
    /// For each part of the step, such as the time in TP collectives.
    double errorOfPart = 0;
    double errorOfStrategy = 0;
    /// The share of strategies that something slows down by 10 to 150%.
    double shareSlowedDown = 0;
    double launchNoise = 0;
    /// The share of launches that are slowed down by as much, as by a bad node.
    double shareOfBadLaunches = 0;
    /// A further factor on a strategy's step time.
    std::function<double(const Strategy&)> factorOf;
};

struct SimulatedOutcome {
    /// The candidates, in the order of their launches.
    std::vector<std::size_t> launches;
    int repeats = 0;
    /// The winner's extra true step time over the true best.
    double loss = 0;
    bool isTie = false;
    /// ln(true step time ÷ figure), for the winner's estimate and for the fastest mean of any strategy's launches.
    double flatteryOfEstimate = 0;
    double flatteryOfBestMean = 0;
    double statedError = 0;
    double learnedNoise = 0;
};

/// Each launch takes a minute and 20 steps. A strategy fits if its predicted memory is usable.
SimulatedOutcome simulateSearch(const SimulatedJob& job, const SimulatedCluster& cluster, unsigned seed);

} // namespace shardtune::test
