#include "ui/monitor/trial_columns.h"

#include "engine/core/text.h"
#include "engine/core/units.h"
#include "engine/store/standings.h"
#include "ui/common/cells.h"
#include "ui/common/theme.h"

namespace shardtune::ui {
namespace {

Cell trialStatusCell(const TrialRow& row)
{
    static const QIcon star = themedIcon("best", &Theme::good);
    return row.isBest ? Cell{.text = "Best", .icon = star} : statusCell(row.trial.status());
}

Cell metricCell(const TrialRow& row)
{
    const std::optional<MetricSummary>& metric = row.trial.result.metric;
    if (!metric) {
        return {kUnknown};
    }
    return {.text = qt(formatFigure(metric->value)),
            .number = metric->value,
            .toolTip = qt(
                concat("The median of ", counted(metric->count, "reading"), ", after ", metric->warmUp, " of warm-up")),
            .bar = row.share};
}

Cell spreadCell(const TrialRow& row)
{
    const std::optional<MetricSummary>& metric = row.trial.result.metric;
    if (!metric || !metric->spread || metric->value == 0) {
        return {kUnknown};
    }
    const double percent = 100 * *metric->spread / std::abs(metric->value);
    return {qt("± " + formatFixed(percent, 1) + '%'), percent};
}

Cell durationCell(const TrialRow& row)
{
    return figureCell(row.trial.finishedAt.value_or(unixSeconds()) - row.trial.startedAt, formatDuration);
}

Cell noteCell(const TrialRow& row)
{
    const Verdict& verdict = row.trial.result.verdict;
    if (verdict.cause.empty()) {
        return textCell(row.trial.reason);
    }
    return textCell(verdict.rank ? concat("rank ", *verdict.rank, ": ", verdict.cause) : verdict.cause);
}

} // namespace

std::vector<TrialRow> trialRows(const RunView& view)
{
    const TrialRecord* best = standingsOf(view.trials, view.run.metric).winner;
    std::vector<TrialRow> rows;
    for (const TrialRecord& trial : view.trials) {
        const auto gain = best != nullptr && trial.result.metric
                              ? view.run.metric.gain(trial.result.metric->value, best->result.metric->value)
                              : std::nullopt;
        rows.push_back({trial, &trial == best, gain ? std::optional(1 + *gain) : std::nullopt});
    }
    return rows;
}

std::vector<Column<TrialRow>> trialColumns(const Metric& metric)
{
    return {
        {{"#", true}, [](const TrialRow& row) { return countCell(row.trial.number); }},
        {{"Status"}, trialStatusCell},
        {{"Strategy"}, [](const TrialRow& row) { return textCell(describe(row.trial.strategy)); }},
        {{qt(metric.label()), true, "Measured: " + qt(metric.name)}, metricCell},
        {{"Spread", true, "How much the readings vary"}, spreadCell},
        {{"Memory", true, "Measured peak of the fullest rank"},
         [](const TrialRow& row) { return figureCell(row.trial.result.peakMemoryMib, formatMemory); }},
        {{"Took", true}, durationCell},
        {{"Note", false, "Why the trial ended as it did, or else why it was chosen"}, noteCell},
    };
}

std::vector<Column<Skip>> skipColumns()
{
    return {
        {{"Strategy"}, [](const Skip& skip) { return textCell(describe(skip.strategy)); }},
        {{"Rule"}, [](const Skip& skip) { return textCell(skip.rule); }},
        {{"Because"}, [](const Skip& skip) { return textCell(skip.reason); }},
    };
}

} // namespace shardtune::ui
