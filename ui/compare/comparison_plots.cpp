#include "ui/compare/comparison_plots.h"

#include "engine/base/text.h"
#include "engine/report/best_so_far.h"
#include "engine/report/forecast_check.h"
#include "engine/report/front.h"
#include "engine/report/interval_text.h"
#include "ui/common/qt_text.h"
#include "ui/common/series.h"

#include <algorithm>
#include <cmath>

namespace shardtune::ui {
namespace {

/// With a curve for each run, in their order.
Plot plotOfRuns(const Comparison& comparison, const QString& xTitle, Curve::Look look)
{
    Plot plot{.xTitle = xTitle,
              .yTitle = qt(comparison.group.metric.label()),
              .emptyText = comparison.group.runs.empty() ? "No run is selected" : "No completed trials"};
    for (const RunHistory& history : comparison.group.runs) {
        plot.curves.push_back({.name = QString("Run %1").arg(history.run.id),
                               .colour = comparison.colours.of(history.run.id),
                               .look = look});
    }
    return plot;
}

void addTrial(Plot& plot, const Comparison& comparison, const TrialKey& key, QPointF point,
              const std::string& remark = "")
{
    Curve& curve = plot.curves.at(comparison.find(key.run) - comparison.group.runs.data());
    curve.points.append(point);
    curve.picks.append(pickOf(key));
    curve.notes.append(qt(concat("Run ", key.run, ", trial ", key.trial, ": ",
                                 describe(comparison.trialAt(pickOf(key)).strategy), remark)));
}

Plot forecastPlot(const Comparison& comparison, const ForecastCheck& check, const QString& unit, double scale)
{
    const QString error = check.typicalError ? qt(", typically " + formatShare(*check.typicalError) + " off") : "";
    Plot plot = plotOfRuns(comparison, "predicted" + error, Curve::Look::Dots);
    plot.yTitle = "measured " + unit;
    plot.emptyText = comparison.group.runs.empty() ? plot.emptyText : "No completed trial had a prediction";
    double highest = 0;
    for (const ForecastPoint& point : check.points) {
        addTrial(plot, comparison, point.key, QPointF(point.predicted.value, point.measured) / scale,
                 "\npredicted " + plainText(point.predicted.times(1 / scale)).whole());
        highest = std::max({highest, point.predicted.value / scale, point.measured / scale});
    }
    if (!check.points.empty()) {
        plot.curves.push_back({.name = "As predicted",
                               .colour = &Theme::muted,
                               .look = Curve::Look::DashedLine,
                               .points = {{0, 0}, {highest, highest}},
                               .inLegend = false});
    }
    return plot;
}

QString nameOfValue(const StrategyColumn& column, const Value& value)
{
    const bool* isOn = std::get_if<bool>(&value);
    return qt(concat(column.term, ' ', isOn != nullptr ? (*isOn ? "on" : "off") : valueText(value, "unset")));
}

} // namespace

Plot bestSoFarPlot(const Comparison& comparison, Effort effort)
{
    Plot plot = plotOfRuns(comparison, effort == Effort::Trials ? "trials" : "GPU-hours", Curve::Look::LineWithDots);
    plot.wholeX = effort == Effort::Trials;
    for (const RunHistory& history : comparison.group.runs) {
        for (const BestSoFar& step : bestSoFar(history)) {
            if (const auto spent = effort == Effort::Trials ? std::optional<double>(step.trials) : step.gpuHours) {
                addTrial(plot, comparison, step.leader, {*spent, step.metric});
            }
        }
    }
    return plot;
}

Plot frontPlot(const Comparison& comparison)
{
    const std::vector<FrontPoint> points = speedMemoryFront(comparison.group);
    const MemoryUnit unit = memoryUnitFor(points.empty() ? 0 : *points.back().result.peakMemoryMib);
    Plot plot = plotOfRuns(comparison, "peak memory, " + unit.name, Curve::Look::Dots);
    Curve front{.name = "Front", .colour = &Theme::muted, .look = Curve::Look::DashedLine};
    for (const FrontPoint& point : points) {
        const QPointF place(*point.result.peakMemoryMib / unit.mib, point.result.metric);
        addTrial(plot, comparison, point.result.key, place);
        if (point.isOnFrontOfAll) {
            front.points.append(place);
        }
    }
    if (front.points.size() > 1) {
        plot.curves.insert(plot.curves.begin(), std::move(front));
    }
    return plot;
}

Plot curvesPlot(const Comparison& comparison, const std::map<Pick, QList<QPointF>>& curves)
{
    Plot plot{.xTitle = "reading",
              .yTitle = qt(comparison.group.metric.label()),
              .wholeX = true,
              .emptyText = comparison.group.runs.empty() ? "No run is selected" : "These trials have no readings"};
    const bool isOneRun = !curves.empty() && curves.begin()->first.run == curves.rbegin()->first.run;
    for (const auto& [pick, points] : curves) {
        // If only one run is shown, each trial gets its own colour in place of the run's.
        const int shift = isOneRun ? static_cast<int>(plot.curves.size()) : 0;
        plot.curves.push_back({.name = QString("Run %1 #%2").arg(pick.run).arg(pick.number),
                               .colour = comparison.colours.of(pick.run) + shift,
                               .points = points,
                               .picks = {pick}});
    }
    return plot;
}

Plot speedForecastPlot(const Comparison& comparison)
{
    return forecastPlot(comparison, checkSpeedForecasts(comparison.group), qt(comparison.group.metric.label()), 1);
}

Plot memoryForecastPlot(const Comparison& comparison)
{
    const ForecastCheck check = checkMemoryForecasts(comparison.group);
    const MemoryUnit unit =
        memoryUnitFor(check.points.empty() ? 0 : std::ranges::max(check.points, {}, &ForecastPoint::measured).measured);
    return forecastPlot(comparison, check, unit.name, unit.mib);
}

Bars effectBars(const Comparison& comparison)
{
    Bars bars{.emptyText = "Needs two completed strategies in one run"};
    for (std::size_t index = 0; index < comparison.effects.size(); ++index) {
        const DimensionEffect& effect = comparison.effects[index];
        const Colour colour = index % 2 == 0 ? &Theme::accent : &Theme::faint;
        const QString reference = nameOfValue(effect.column, effect.reference);
        bars.bars.push_back({reference, "reference", {{"", colour, 1, reference + " was tried most"}}});
        for (const ValueEffect& value : effect.values) {
            const QString name = nameOfValue(effect.column, value.value);
            const QString tip = name + qt(concat(" is ", formatGain(value.gain), " over ")) + reference +
                                qt(concat(", from ", counted(value.pairs, "pair"), " of strategies that differ in ",
                                          kEffectBasisNames[value.basis]));
            const bool isClean = value.basis == EffectBasis::NothingElse;
            bars.bars.push_back(
                {name, (isClean ? "" : "~ ") + qt(formatGain(value.gain)), {{"", colour, 1 + value.gain, tip}}});
        }
    }
    return bars;
}

} // namespace shardtune::ui
