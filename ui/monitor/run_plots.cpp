#include "ui/monitor/run_plots.h"

#include "engine/core/units.h"
#include "engine/store/standings.h"
#include "ui/common/qt_text.h"
#include "ui/common/series.h"

#include <algorithm>
#include <cmath>

namespace shardtune::ui {
namespace {

constexpr int kMostFaintTrials = 24;
constexpr std::size_t kMostNamedRanks = 7;
constexpr std::size_t kMostDrawnRanks = 32;

Curve trialCurve(const RunView& view, const TrialRecord& trial, Tone tone, Curve::Look look)
{
    const auto readings = view.readings.find(trial.number);
    Curve curve{.name = QString("Trial %1").arg(trial.number),
                .colour = tone,
                .look = look,
                .inLegend = look != Curve::Look::FaintLine};
    if (readings != view.readings.end()) {
        curve.points = pointsByReading(readings->second);
    }
    return curve;
}

double peakOf(const QList<QPointF>& points)
{
    return std::ranges::max(points, {}, &QPointF::y).y();
}

} // namespace

Plot throughputPlot(const RunView& view)
{
    Plot plot{.xTitle = "reading",
              .yTitle = qt(view.run.metric.label()),
              .wholeX = true,
              .emptyText = QString(view.isRunning() ? "Waiting for the first \"%1\" in the log"
                                                    : "No log had a figure for \"%1\"")
                               .arg(qt(view.run.metric.name))};
    if (std::ranges::any_of(view.trials, [](const TrialRecord& trial) { return trial.result.metric.has_value(); })) {
        plot.emptyText = "These results were taken over without their readings";
    }
    const TrialRecord* focused = view.focused();
    const TrialRecord* best = standingsOf(view.trials, view.run).winner;
    for (const TrialRecord& trial :
         std::span(view.trials).last(std::min<std::size_t>(view.trials.size(), kMostFaintTrials))) {
        if (&trial != focused && &trial != best) {
            plot.curves.push_back(trialCurve(view, trial, &Theme::faint, Curve::Look::FaintLine));
        }
    }
    if (best != nullptr) {
        plot.curves.push_back(
            trialCurve(view, *best, &Theme::good, best == focused ? Curve::Look::LineWithDots : Curve::Look::Line));
        plot.curves.back().name += " (best)";
    }
    if (focused != nullptr && focused != best) {
        plot.curves.push_back(trialCurve(view, *focused, &Theme::accent, Curve::Look::LineWithDots));
    }
    if (const auto predicted = focused != nullptr && focused->forecast ? focused->forecast->metric : std::nullopt;
        predicted && !plot.curves.back().points.isEmpty()) {
        const double end = std::max(2.0, plot.curves.back().points.back().x());
        plot.curves.push_back({.name = "Predicted",
                               .colour = &Theme::muted,
                               .look = Curve::Look::DashedLine,
                               .points = {{1, *predicted}, {end, *predicted}}});
    }
    return plot;
}

Plot memoryPlot(const RunView& view)
{
    double highestMib = view.run.memoryLimitMib.value_or(0);
    for (const RankSample& sample : view.samples) {
        highestMib = std::max(highestMib, sample.memoryMib);
    }
    const MemoryUnit unit = memoryUnitFor(highestMib);
    Plot plot{.xTitle = "seconds",
              .yTitle = unit.name,
              .emptyText = view.isRunning() ? "Waiting for the ranks to start" : "No memory was sampled"};

    std::map<int, QList<QPointF>> byRank;
    for (const RankSample& sample : view.samples) {
        byRank[sample.rank].append({sample.seconds, sample.memoryMib / unit.mib});
    }
    for (const auto& [rank, points] : byRank) {
        plot.curves.push_back({.name = QString("Rank %1").arg(rank), .colour = rank, .points = points});
    }
    if (plot.curves.size() > kMostNamedRanks) {
        // Colours would repeat, so only the fullest rank stands out.
        std::ranges::sort(plot.curves, {}, [](const Curve& curve) { return peakOf(curve.points); });
        plot.curves.erase(plot.curves.begin(), plot.curves.end() - std::min(plot.curves.size(), kMostDrawnRanks));
        for (Curve& curve : plot.curves) {
            curve = {.name = curve.name,
                     .colour = &Theme::faint,
                     .look = Curve::Look::FaintLine,
                     .points = curve.points,
                     .inLegend = false};
        }
        plot.curves.back() = {.name = plot.curves.back().name + " (fullest)", .points = plot.curves.back().points};
    }
    if (const auto limit = view.run.memoryLimitMib; limit && !view.samples.empty()) {
        plot.curves.push_back({.name = "Limit",
                               .colour = &Theme::bad,
                               .look = Curve::Look::DashedLine,
                               .points = {{0, *limit / unit.mib}, {view.samples.back().seconds, *limit / unit.mib}}});
    }
    return plot;
}

QString healthSummary(std::span<const RankSample> samples)
{
    QStringList parts;
    if (samples.empty()) {
        return {};
    }
    const RankSample& latest = samples.back();
    for (const auto& [figure, unit] : {std::pair(latest.clockMhz, " MHz"), std::pair(latest.powerWatts, " W"),
                                       std::pair(latest.temperatureCelsius, " °C")}) {
        if (figure) {
            parts.append(QString::number(std::lround(*figure)) + QString::fromUtf8(unit));
        }
    }
    if (const auto throttled = std::ranges::find(samples, std::optional(true), &RankSample::throttled);
        throttled != samples.end()) {
        parts.append(QString("rank %1 was throttled").arg(throttled->rank));
    }
    return parts.join(", ");
}

} // namespace shardtune::ui
