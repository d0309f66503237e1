#include "engine/report/comparison_tables.h"

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/report/best_so_far.h"
#include "engine/report/candidate_tables.h"
#include "engine/report/effects.h"
#include "engine/report/forecast_check.h"
#include "engine/report/front.h"
#include "engine/store/standings.h"

namespace shardtune {
namespace {

Section runSection(const RunGroup& group)
{
    Table table{{{"run", "run"},
                 {"name", "name"},
                 {"started", "started"},
                 {"trials", "trials"},
                 {"gpu_hours", "GPU-hours"},
                 {"best_trial"},
                 {"best_metric"},
                 {"best_figure", group.metric.label()},
                 {"best_strategy", "winner"},
                 {"prediction_error", "predictions off by", formatShare}}};
    for (const RunHistory& history : group.runs) {
        const Standings standings = standingsOf(history.trials, history.run);
        const TrialRecord* winner = standings.winner;
        table.rows.push_back({history.run.id, history.run.name, formatLocalTime(history.run.startedAt),
                              std::ssize(history.trials), valueOf(gpuHoursOf(history.trials)),
                              winner != nullptr ? Value(winner->number) : Value(),
                              winner != nullptr ? Value(standings.winnerMetric) : Value(),
                              winner != nullptr ? Value(standings.winnerFigure()) : Value(),
                              winner != nullptr ? Value(describe(winner->strategy)) : Value(),
                              valueOf(checkSpeedForecasts({group.metric, {history}}).typicalError)});
    }
    return {"runs", "Runs", table};
}

/// One side of a pair. `side` ends its columns' names.
ColumnSet<StrategyResult> sideColumns(const Metric& metric, const std::string& side)
{
    return {{{"run_" + side, "run"}, [](const StrategyResult& result) { return result.key.run; }},
            {{"trial_" + side}, [](const StrategyResult& result) { return result.key.trial; }},
            {{"launches_" + side}, &StrategyResult::launches},
            {{"metric_" + side, metric.label()}, &StrategyResult::metric}};
}

Section pairSection(std::span<const RunPairing> pairings, const Metric& metric)
{
    std::vector<StrategyPair> pairs;
    for (const RunPairing& pairing : pairings) {
        pairs.insert(pairs.end(), pairing.pairs.begin(), pairing.pairs.end());
    }
    const ColumnSet<StrategyPair> strategy = {
        through<StrategyPair>(strategyColumn(), [](const StrategyPair& pair) { return pair.before.strategy; })};
    const ColumnSet<StrategyPair> unit = {{{"metric_unit"}, [&](const StrategyPair&) { return metric.label(); }}};
    const ColumnSet<StrategyPair> columns =
        strategy + through<StrategyPair>(sideColumns(metric, "before"), &StrategyPair::before) +
        through<StrategyPair>(sideColumns(metric, "after"), &StrategyPair::after) + unit +
        through<StrategyPair>(changeColumns(), &StrategyPair::change);
    return {"pairs", "The same strategy in two runs", tableOf(columns, pairs)};
}

Section outcomeSection(std::span<const RunPairing> pairings)
{
    Table table{{{"strategy", "strategy"},
                 {"run_before", "run"},
                 {"trial_before"},
                 {"status_before", "status"},
                 {"run_after", "run"},
                 {"trial_after"},
                 {"status_after", "status"}}};
    for (const RunPairing& pairing : pairings) {
        for (const OutcomeChange& change : pairing.outcomes) {
            table.rows.push_back({describe(change.strategy), change.before.run, change.before.trial,
                                  std::string(kTrialStatusNames[change.statusBefore]), change.after.run,
                                  change.after.trial, std::string(kTrialStatusNames[change.statusAfter])});
        }
    }
    return {"outcomes", "Strategies that fail in one run only", table};
}

Section effectSection(const RunGroup& group)
{
    Table table{{{"dimension", "dimension"},
                 {"from", "from"},
                 {"to", "to"},
                 {"gain", "speed", formatGain},
                 {"pairs", "pairs"},
                 {"trials", "trials"},
                 {"others_differ", "which also differ in"}}};
    for (const DimensionEffect& effect : effectsOfDimensions(group)) {
        for (const ValueEffect& each : effect.values) {
            table.rows.push_back({effect.column.key, effect.reference, each.value, each.gain, each.pairs,
                                  std::ssize(each.trials), std::string(kEffectBasisNames[each.basis])});
        }
    }
    return {"effects", "The effect of each dimension", table};
}

Section frontSection(const RunGroup& group)
{
    Table table{{{"run", "run"},
                 {"trial", "trial"},
                 {"strategy", "strategy"},
                 {"metric", group.metric.label()},
                 {"peak_memory_mib", "peak memory", formatMemory}}};
    for (const FrontPoint& point : speedMemoryFront(group)) {
        if (const StrategyResult& result = point.result; point.isOnFrontOfAll) {
            table.rows.push_back(
                {result.key.run, result.key.trial, describe(result.strategy), result.metric, *result.peakMemoryMib});
        }
    }
    return {"front", "Nothing is both faster and leaner than these", table};
}

} // namespace

GroupComparison compareGroup(const RunGroup& group)
{
    std::vector<RunPairing> pairings;
    std::vector<std::string> sentences;
    for (const RunHistory& later : std::span(group.runs).subspan(1)) {
        sentences.push_back(describe(pairings.emplace_back(pairRuns(group.runs.front(), later))));
    }
    sentences.insert(sentences.end(), group.notes.begin(), group.notes.end());
    return {concat(namesOfRuns(group), ", in ", group.metric.label()),
            sentences,
            runSection(group),
            pairSection(pairings, group.metric),
            outcomeSection(pairings),
            effectSection(group),
            frontSection(group)};
}

ColumnSet<SpeedChange> changeColumns()
{
    const auto verdict = [](const SpeedChange& change) {
        const char* direction = change.gain < 0 ? "slower" : "faster";
        return std::string(change.isBeyondNoise() ? direction : "within noise");
    };
    return {{{"gain", "speed", formatGain}, &SpeedChange::gain, {"Change", true, "In speed"}},
            {{"noise", "noise", formatPercent}, &SpeedChange::noise, {"Noise", true, "About two standard errors"}},
            {{"change", "change"}, verdict, {"Verdict"}}};
}

ColumnSet<Difference> differenceColumns(std::span<const int> runs)
{
    ColumnSet<Difference> columns = {
        {{"kind", "in"}, [](const Difference& row) { return std::string(kDifferenceKindNames[row.kind]); }, {"In"}},
        {{"setting", "setting"}, &Difference::name, {"Setting"}}};
    for (std::size_t index = 0; index < runs.size(); ++index) {
        columns.push_back({{concat("run_", runs[index]), concat("run ", runs[index])},
                           [index](const Difference& row) { return valueOf(row.values.at(index)); },
                           {concat("Run ", runs[index])}});
    }
    return columns;
}

Section differenceSection(std::span<const RunHistory> runs)
{
    std::vector<RunRecord> records;
    std::vector<int> numbers;
    for (const RunHistory& history : runs) {
        records.push_back(history.run);
        numbers.push_back(history.run.id);
    }
    return {"differences", "What differs", tableOf(differenceColumns(numbers), differencesBetween(records))};
}

} // namespace shardtune
