#pragma once

#include "engine/cost/estimate.h"
#include "engine/import/measured_runs.h"

#include <optional>
#include <string>
#include <vector>

namespace shardtune {

/// The predicted bytes that correspond to the run's memory reading: rank 0's, allocated or total.
double predictedReading(const Estimate& estimate, const MeasuredRun& run);

/// How predictions compare with measured runs. Each figure is a fraction, and empty where no run bears on it.
class Accuracy {
public:
    void add(const Sweep& sweep, const MeasuredRun& run, const Estimate& estimate);

    /// The relative errors: a quantile for the step time, and the median for memory.
    std::optional<double> timeError(double fraction = 0.5) const;
    std::optional<double> memoryError() const;
    /// The share of completed and out-of-memory runs whose outcome was predicted. Empty unless some ran out of memory.
    std::optional<double> fitsRight() const;
    /// The share of completed runs that were predicted not to fit.
    std::optional<double> wronglyRefused() const;

    /// All these figures in a sentence. Empty if there are none.
    std::string summary() const;

private:
    std::vector<double> m_timeErrors;
    std::vector<double> m_memoryErrors;
    int m_insideInterval = 0;
    int m_completed = 0;
    int m_refused = 0;
    int m_outOfMemory = 0;
    int m_admitted = 0;
};

} // namespace shardtune
