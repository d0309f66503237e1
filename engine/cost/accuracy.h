#pragma once

#include "engine/cost/estimate.h"
#include "engine/cost/measured_runs.h"

#include <optional>
#include <string>
#include <vector>

namespace shardtune {

/// The prediction that is comparable with a run's memory reading.
double predictedReading(const Estimate& estimate, const MeasuredRun& run);

/// How predictions compare with measured runs. Each figure is a fraction, and empty where no run bears on it.
class Accuracy {
public:
    void add(const Sweep& sweep, const MeasuredRun& run, const Estimate& estimate);

    /// Quantiles of the relative errors.
    std::optional<double> timeError(double fraction = 0.5) const;
    std::optional<double> memoryError() const;
    /// Of the runs that completed or ran out of memory. Only where some ran out.
    std::optional<double> fitsRight() const;
    /// Of the completed runs, those predicted not to fit.
    std::optional<double> wronglyRefused() const;

    /// All of them in a sentence. Empty if there are none.
    std::string summary() const;

private:
    std::vector<double> m_timeErrors;
    std::vector<double> m_memoryErrors;
    int m_completed = 0;
    int m_refused = 0;
    int m_outOfMemory = 0;
    int m_admitted = 0;
};

} // namespace shardtune
