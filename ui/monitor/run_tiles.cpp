#include "ui/monitor/run_tiles.h"

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/report/best_so_far.h"
#include "ui/common/cells.h"
#include "ui/monitor/reservations.h"

#include <QBoxLayout>

#include <algorithm>
#include <cmath>

namespace shardtune::ui {

RunTiles::RunTiles()
{
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(kGap);
    auto* layout = new QHBoxLayout;
    rows->addLayout(layout);
    rows->addWidget(m_reservations);
    m_reservations->setObjectName("Winner notice");
    layout->addWidget(m_best, 15);
    layout->addWidget(m_gain, 9);
    layout->addWidget(m_mfu, 7);
    layout->addWidget(m_memory, 8);
    layout->addWidget(m_trials, 11);
    layout->addWidget(m_budget, 11);
    m_mfu->setToolTip("The share of the GPUs' nominal peak that went into the model's own GEMMs, in the best trial");
}

void RunTiles::setCompact(bool compact)
{
    for (Tile* tile : {m_mfu, m_memory, m_trials}) {
        tile->setVisible(!compact);
    }
}

void RunTiles::showRun(const RunView& view)
{
    showBest(view);
    showTrials(view);
    showBudget(view);
}

void RunTiles::showBest(const RunView& view)
{
    const Standings& standings = view.standings;
    m_reservations->showWarning(qt(reservationsAbout(standings)));
    if (standings.gainOverBaseline) {
        const bool isUsers = view.run.orders.baseline == standings.baseline->strategy;
        const QString reference = isUsers ? "your baseline" : "the first result";
        const bool leads = standings.baseline->strategy == standings.winner->strategy;
        m_gain->setFigure(leads ? "None" : qt(formatGain(*standings.gainOverBaseline)),
                          leads ? reference + " leads" : "over " + reference);
        m_gain->setToolTip(plainToolTip(qt(describe(standings.baseline->strategy))));
    } else {
        m_gain->setFigure(kUnknown, "needs two results");
    }

    const TrialRecord* winner = standings.winner;
    if (winner == nullptr) {
        const char* noResult = view.isRunning() ? "no trial has completed yet" : "no trial completed";
        m_best->setFigure(kUnknown, standings.ruledOut.empty() ? noResult : "every result is ruled out");
        m_mfu->setFigure(kUnknown, {});
        m_memory->setFigure(kUnknown, {});
        return;
    }
    m_best->setFigure(qt(concat(formatFigure(standings.winnerFigure()), ' ', view.run.metric.label(),
                                view.run.mode().isProjected ? ", projected" : "")),
                      qt(concat(standings.winnerEstimate ? "estimated for " : "", describe(winner->strategy))));
    m_best->setToolTip(qt(concat(
        "Trial ", winner->number, standings.winnerLaunches > 1 ? concat(", mean of ", standings.winnerLaunches) : "",
        standings.winnerEstimate ? concat(", measured at ", formatFigure(standings.winnerMetric)) : "",
        standings.tied.empty() ? "" : concat(", tied with trial ", standings.tied.front()->number))));
    const auto mfu = winner->result.mfu;
    m_mfu->setFigure(mfu ? qt(formatShare(*mfu)) : kUnknown, mfu ? "of the peak" : "not known");
    const auto peak = winner->result.peakMemoryMib;
    const auto limit = view.limits.memoryIsOfTensors ? std::nullopt : view.run.memoryLimitMib;
    m_memory->setFigure(
        peak ? qt(formatMemory(*peak)) : kUnknown,
        qt(peak && limit ? concat(formatShare(*peak / *limit), " of ", formatMemory(*limit)) : "on the fullest rank"));
}

void RunTiles::showTrials(const RunView& view)
{
    const std::int64_t launched = std::ssize(view.trials);
    const std::int64_t failed = std::ranges::count_if(view.trials, hasFailed, &TrialRecord::status);
    m_trials->setFigure(
        qt(view.isRunning() && view.mostTrials() ? concat(launched, " of ", *view.mostTrials()) : concat(launched)),
        qt(concat(failed, " failed, ", formatCount(std::ssize(view.skips)), " skipped")));
}

void RunTiles::showBudget(const RunView& view)
{
    m_budget->setShare(std::nullopt);
    if (view.run.isImported()) {
        m_budget->setFigure(kUnknown, "imported");
        return;
    }
    const double now = view.run.finishedAt.value_or(unixSeconds());
    const double elapsed = secondsSpent(view.run, view.trials, now);
    const double gpuHours = gpuHoursOf(view.trials, now).value_or(0);

    m_budget->setToolTip(qt("Started " + formatLocalTime(view.run.startedAt)));
    if (!view.run.orders.only.empty()) {
        m_budget->setFigure(qt(formatDuration(elapsed)), qt(formatGpuHours(gpuHours)));
        return;
    }

    // Shows the limit that is nearest to being reached. GPU-hours count between trials too, since the search holds the
    // GPUs.
    const double heldHours = std::max(gpuHours, elapsed * view.run.gpus() / 3600);
    const double trials = static_cast<double>(std::ranges::count(view.trials, false, &TrialRecord::isRequested));
    const auto [share, limit] = std::max<std::pair<double, std::string>>(
        {{trials / std::max(view.run.taskLimit, 1), counted(view.run.taskLimit, "trial")},
         {elapsed / view.limits.mostSeconds.value_or(INFINITY), formatDuration(view.limits.mostSeconds.value_or(0))},
         {heldHours / view.limits.mostGpuHours.value_or(INFINITY),
          formatGpuHours(view.limits.mostGpuHours.value_or(0))}},
        [](const auto& one, const auto& other) { return one.first < other.first; });
    m_budget->setFigure(qt(formatDuration(elapsed)),
                        qt(concat(formatGpuHours(gpuHours), ", ", formatShare(std::min(share, 1.0)), " of limit")));
    m_budget->setShare(share);

    std::string story = concat("Started ", formatLocalTime(view.run.startedAt), "\nThe nearest limit is ", limit);
    const auto running = std::ranges::count(view.trials, TrialStatus::Running, &TrialRecord::status);
    if (const auto ended = std::ssize(view.trials) - running; view.isRunning() && view.mostTrials() && ended > 0) {
        const double perTrial = elapsed / (static_cast<double>(ended) + 0.5 * static_cast<double>(running));
        const std::string left = formatDuration(std::max(perTrial * *view.mostTrials() - elapsed, 1.0));
        story += concat("\nAt this pace, the trials that remain take up to ", left);
    }
    m_budget->setToolTip(qt(story));
}

} // namespace shardtune::ui
