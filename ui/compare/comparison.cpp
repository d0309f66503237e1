#include "ui/compare/comparison.h"

#include "engine/core/text.h"
#include "ui/common/qt_text.h"
#include "ui/common/series.h"

#include <algorithm>

namespace shardtune::ui {
namespace {

Plot emptyPlot(std::span<const ComparedRun> runs, const QString& xTitle, bool wholeX)
{
    if (runs.empty()) {
        return {.emptyText = "Select runs above"};
    }
    return {.xTitle = xTitle,
            .yTitle = qt(runs.front().run.metric.label()),
            .wholeX = wholeX,
            .emptyText = "No completed trials"};
}

Curve& addCurve(Plot& plot, const RunRecord& run, Curve::Look look)
{
    return plot.curves.emplace_back(Curve{.name = QString("Run %1").arg(run.id), .colour = run.id - 1, .look = look});
}

QString noteOn(const RunRecord& run, const TrialRecord& trial)
{
    return qt(concat("Run ", run.id, ", trial ", trial.number, ": ", describe(trial.strategy)));
}

} // namespace

ComparedRun loadComparedRun(Database& database, const RunSummary& summary)
{
    const int run = summary.run.id;
    return {summary.run, loadTrials(database, run),
            summary.best ? loadReadings(database, run, summary.best->number) : std::vector<Reading>()};
}

bool measureAlike(const Metric& one, const Metric& other)
{
    return one.maximize == other.maximize && one.label() == other.label();
}

Plot bestSoFarPlot(std::span<const ComparedRun> runs)
{
    Plot plot = emptyPlot(runs, "trials", true);
    for (const ComparedRun& compared : runs) {
        Curve& curve = addCurve(plot, compared.run, Curve::Look::LineWithDots);
        const TrialRecord* best = nullptr;
        for (const TrialRecord& trial : compared.trials) {
            const bool completed = trial.status() == TrialStatus::Ok && trial.result.metric;
            if (completed && (best == nullptr ||
                              compared.run.metric.isBetter(trial.result.metric->value, best->result.metric->value))) {
                best = &trial;
            }
            if (best != nullptr) {
                curve.points.append({static_cast<double>(trial.number), best->result.metric->value});
                curve.notes.append(noteOn(compared.run, *best));
            }
        }
    }
    return plot;
}

Plot speedAgainstMemoryPlot(std::span<const ComparedRun> runs)
{
    double highestMib = 0;
    for (const ComparedRun& compared : runs) {
        for (const TrialRecord& trial : compared.trials) {
            highestMib = std::max(highestMib, trial.result.peakMemoryMib.value_or(0));
        }
    }
    const MemoryUnit unit = memoryUnitFor(highestMib);
    Plot plot = emptyPlot(runs, "peak memory, " + unit.name, false);
    for (const ComparedRun& compared : runs) {
        Curve& curve = addCurve(plot, compared.run, Curve::Look::Dots);
        for (const TrialRecord& trial : compared.trials) {
            if (trial.result.metric && trial.result.peakMemoryMib) {
                curve.points.append({*trial.result.peakMemoryMib / unit.mib, trial.result.metric->value});
                curve.notes.append(noteOn(compared.run, trial));
            }
        }
    }
    return plot;
}

Plot winnersPlot(std::span<const ComparedRun> runs)
{
    Plot plot = emptyPlot(runs, "reading", true);
    for (const ComparedRun& compared : runs) {
        addCurve(plot, compared.run, Curve::Look::Line).points = pointsByReading(compared.winnerReadings);
    }
    return plot;
}

} // namespace shardtune::ui
