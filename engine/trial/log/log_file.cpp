#include "engine/trial/log/log_file.h"

#include "engine/core/files.h"
#include "engine/core/line_splitter.h"
#include "engine/trial/log/metric_reading.h"

namespace shardtune {

LogReport readLogFile(const std::filesystem::path& file, std::string_view metricName)
{
    LogReport report;
    // With no exit status to go by, a failure of a known kind stands whatever follows it.
    FailureWatch watch(SignWeight::Error);
    const LineSplitter::Visitor readLine = [&](std::string_view line, std::int64_t offset) {
        for (const double value : readMetricValues(line, metricName)) {
            report.values.push_back(value);
            watch.noteProgress();
        }
        watch.observe(line, offset);
    };
    LineSplitter splitter;
    streamTextFile(file, [&](std::string_view bytes) { splitter.feed(bytes, readLine); });
    splitter.finish(readLine);
    report.failure = watch.finding();
    return report;
}

} // namespace shardtune
