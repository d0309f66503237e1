#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace shardtune {

/// A figure as a line gives it.
struct LoggedValue {
    double value = 0;
    /// Where its name starts.
    std::size_t position = 0;
    /// The unit after it, as in `850ms` or `1.2 s/it`. Empty if none follows.
    std::string_view unit;
};

/// The figures that a log line gives under a name. The name is literal and must stand as a whole word, before the
/// value (`ips: 12.5`, `"ips"=1,234`, `tokens 182K`) or, as a unit does, after it (`2.44s/it`). One that is labelled as
/// evaluation's (`eval/ips`) is another figure. There is more than one only where lines of several ranks ran together.
std::vector<LoggedValue> readFiguresNamed(std::string_view line, std::string_view name);

/// Just their values.
std::vector<double> readMetricValues(std::string_view line, std::string_view name);

} // namespace shardtune
