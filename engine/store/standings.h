#pragma once

#include "engine/store/records.h"

namespace shardtune {

/// Who leads a run. The pointers are into the trials that were ranked, and null where there is no such trial.
struct Standings {
    const TrialRecord* winner = nullptr;
    const TrialRecord* runnerUp = nullptr;
    /// The first trial that completed.
    const TrialRecord* baseline = nullptr;
    /// As fractions: 0.25 is 25% faster.
    std::optional<double> gainOverRunnerUp;
    std::optional<double> gainOverBaseline;
    /// The lead is smaller than the variation from step to step explains, so another launch might reverse it.
    bool leadIsWithinNoise = false;
};

Standings standingsOf(std::span<const TrialRecord> trials, const Metric& metric);

} // namespace shardtune
