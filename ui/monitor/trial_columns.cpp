#include "ui/monitor/trial_columns.h"

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/report/candidate_tables.h"
#include "engine/report/run_tables.h"
#include "ui/common/cells.h"
#include "ui/common/theme.h"

namespace shardtune::ui {
namespace {

Cell trialStatusCell(const TrialRow& row, const Cell&)
{
    static const QIcon star = themedIcon("best", &Theme::good);
    static const QIcon barred = themedIcon("failed", &Theme::warning);
    if (!row.ruledOutAs.empty()) {
        return {.text = "Ruled out", .icon = barred, .toolTip = qt(row.ruledOutAs)};
    }
    if (row.isTied) {
        return {
            .text = "Tied", .icon = statusCell(TrialStatus::Ok).icon, .toolTip = "The best has no clear lead over it"};
    }
    return row.isBest ? Cell{.text = "Best", .icon = star} : statusCell(row.trial.status());
}

Cell metricCell(const TrialRow& row, Cell cell)
{
    if (const std::optional<MetricSummary>& metric = row.trial.result.metric) {
        cell.toolTip = qt(concat("From the mean time of ", counted(metric->count, "steady step"), ", after ",
                                 metric->warmUp, " of warm-up"));
        cell.bar = row.ruledOutAs.empty() ? row.share : std::nullopt;
    }
    return cell;
}

/// Relative to the metric.
Cell spreadCell(const TrialRow& row, const Cell&)
{
    const std::optional<MetricSummary>& metric = row.trial.result.metric;
    if (!metric || !metric->spread || metric->value == 0) {
        return {kUnknown};
    }
    const double percent = 100 * *metric->spread / std::abs(metric->value);
    return {qt("± " + formatFixed(percent, 1) + '%'), percent};
}

/// A running trial shows its time so far.
Cell durationCell(const TrialRow& row, const Cell& cell)
{
    return row.trial.status() == TrialStatus::Running ? figureCell(unixSeconds() - row.trial.startedAt, formatDuration)
                                                      : cell;
}

Cell forecastCell(const TrialRow& row, Cell shown)
{
    if (const auto& forecast = row.trial.forecast) {
        shown.toolTip += shown.toolTip.isEmpty() ? "" : "\n";
        shown.toolTip +=
            qt(concat("Predicted before the trial, with a ", formatShare(forecast->fitChance), " chance to fit",
                      forecast->caveats.empty() ? "" : ". Outside what was validated: " + forecast->caveats,
                      forecast->links.empty() ? "" : ". Links were priced " + describeLinks(*forecast),
                      forecast->earlierRuns.empty() ? "" : ". Corrected by earlier runs: " + forecast->earlierRuns));
    }
    return shown;
}

Cell noteCell(const TrialRow& row, const Cell&)
{
    const Verdict& verdict = row.trial.result.verdict;
    const std::string ending = verdict.rank ? concat("rank ", *verdict.rank, ": ", verdict.cause) : verdict.cause;
    // For a trial that ran, why it was chosen says more than how it ended.
    const bool hasRun = row.trial.result.metric || ending.empty();
    Cell cell = textCell(hasRun ? concat(row.trial.reason, ending.empty() ? "" : "; ", ending) : ending);
    if (!row.ruledOutAs.empty()) {
        cell.text = qt(row.ruledOutAs);
    }
    cell.toolTip = qt(concat("Chosen: ", row.trial.reason, ending.empty() ? "" : "\nEnded: ", ending,
                             row.ruledOutAs.empty() ? "" : "\nRuled out: ", row.ruledOutAs));
    return cell;
}

std::string reasonToRuleOut(const TrialRecord& trial, const Standings& standings)
{
    const auto found = std::ranges::find(standings.ruledOut, trial.strategy, &RuledOut::strategy);
    if (found == standings.ruledOut.end() || !trial.result.metric || hasFailed(trial.status())) {
        return "";
    }
    return found->trial == trial.number ? found->reason : concat("trial ", found->trial, ": ", found->reason);
}

} // namespace

std::vector<TrialRow> trialRows(const RunView& view)
{
    const Standings& standings = view.standings;
    const TrialRecord* best = standings.winner;
    std::vector<TrialRow> rows;
    for (const TrialRecord& trial : view.trials) {
        const auto gain = best != nullptr && trial.result.metric
                              ? view.run.metric.gain(trial.result.metric->value, best->result.metric->value)
                              : std::nullopt;
        rows.push_back({trial, &trial == best, std::ranges::count(standings.tied, &trial) > 0,
                        gain ? std::optional(std::min(1.0, 1 + *gain)) : std::nullopt,
                        reasonToRuleOut(trial, standings)});
    }
    return rows;
}

std::vector<Column<TrialRow>> shownTrialColumns(const Metric& metric)
{
    const auto columns = through<TrialRow>(trialColumns(metric), &TrialRow::trial);
    return {
        shownColumn(columns, "trial"),
        shownColumn(columns, "status", trialStatusCell),
        shownColumn(through<TrialRow>(strategyColumn(), [](const TrialRow& row) { return row.trial.strategy; })),
        shownColumn(columns, "metric", metricCell),
        shownPrediction(columns, "predicted_metric", true, forecastCell),
        shownColumn(columns, "spread", spreadCell),
        shownColumn(columns, "peak_memory_mib"),
        shownPrediction(columns, "predicted_memory_mib", false, forecastCell),
        shownColumn(columns, "duration_s", durationCell),
        shownColumn(columns, "reason", noteCell),
    };
}

std::vector<Column<Upcoming>> shownQueueColumns()
{
    return {shownColumn(through<Upcoming>(strategyColumn(), &Upcoming::strategy)),
            shownColumn(queueColumns(), "reason")};
}

std::vector<Column<Skip>> shownSkipColumns()
{
    return {shownColumn(through<Skip>(strategyColumn(), &Skip::strategy)), shownColumn(skipColumns(), "rule"),
            shownColumn(skipColumns(), "reason")};
}

} // namespace shardtune::ui
