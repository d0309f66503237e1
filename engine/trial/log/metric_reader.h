#pragma once

#include "engine/core/metric.h"
#include "engine/trial/log/metric_reading.h"

namespace shardtune {

/// Finds a metric in log lines and gives it in one unit, whichever the line chose.
class MetricReader {
public:
    explicit MetricReader(const Metric& metric);

    const std::string& name() const { return m_name; }

    /// The figures that stand beside the name, as they are written.
    std::vector<LoggedValue> figuresIn(std::string_view line) const { return readFiguresNamed(line, m_name); }
    /// Where the name is a unit such as `s/it`: a figure beside `it/s` or `ms/it`, to which bars change as they see
    /// fit.
    std::optional<LoggedValue> figureInOtherUnit(std::string_view line) const;
    /// In the metric's unit. A time for a metric without one comes in seconds, unless its name says `ms`.
    double valueOf(const LoggedValue& figure) const;

    /// How a time per step or a number of steps per time converts to seconds per step.
    struct StepUnit {
        double seconds = 1;
        bool isRate = false;
    };

private:
    std::string m_name;
    std::optional<StepUnit> m_unit;
    std::vector<std::string> m_otherUnits;
};

} // namespace shardtune
