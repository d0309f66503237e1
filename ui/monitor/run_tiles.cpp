#include "ui/monitor/run_tiles.h"

#include "engine/core/text.h"
#include "engine/core/units.h"
#include "engine/store/standings.h"
#include "ui/common/qt_text.h"
#include "ui/common/theme.h"

#include <QBoxLayout>

#include <algorithm>
#include <cmath>

namespace shardtune::ui {

RunTiles::RunTiles()
{
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(kGap);
    layout->addWidget(m_best, 8);
    for (Tile* tile : {m_gain, m_memory, m_trials, m_time}) {
        layout->addWidget(tile, 5);
    }
}

void RunTiles::showRun(const RunView& view)
{
    showBest(view);
    showProgress(view);
}

void RunTiles::showBest(const RunView& view)
{
    const Standings standings = standingsOf(view.trials, view.run);
    if (standings.gainOverBaseline) {
        m_gain->setFigure(qt(formatGain(*standings.gainOverBaseline)),
                          QString("over trial %1, the first result").arg(standings.baseline->number));
    } else {
        m_gain->setFigure(kUnknown, "needs two results");
    }

    const TrialRecord* winner = standings.winner;
    if (winner == nullptr) {
        m_best->setFigure(kUnknown, view.isRunning() ? "no trial has completed yet" : "no trial completed");
        m_memory->setFigure(kUnknown, {});
        return;
    }
    m_best->setFigure(qt(concat(formatFigure(standings.winnerMetric), ' ', view.run.metric.label(),
                                standings.winnerLaunches > 1 ? concat(", mean of ", standings.winnerLaunches) : "",
                                view.run.algorithm == Algorithm::DpEstimation ? ", projected" : "")),
                      qt(concat("trial ", winner->number,
                                standings.tied.empty() ? "" : concat(", tied with ", standings.tied.front()->number),
                                ": ", describe(winner->strategy))));
    const auto peak = winner->result.peakMemoryMib;
    const auto limit = view.run.memoryLimitMib;
    m_memory->setFigure(peak ? qt(formatMemory(*peak)) : kUnknown,
                        qt(peak && limit ? concat(std::lround(100 * *peak / *limit), "% of ", formatMemory(*limit))
                                         : "on the fullest rank"));
}

void RunTiles::showProgress(const RunView& view)
{
    const std::int64_t launched = std::ssize(view.trials);
    const auto countOf = [&](TrialStatus status) {
        return std::ranges::count(view.trials, status, &TrialRecord::status);
    };
    const std::int64_t ended = launched - countOf(TrialStatus::Running);
    const std::int64_t failed =
        ended - countOf(TrialStatus::Ok) - countOf(TrialStatus::Cancelled) - countOf(TrialStatus::StoppedEarly);
    m_trials->setFigure(
        qt(view.isRunning() && view.mostTrials() ? concat(launched, " of ", *view.mostTrials()) : concat(launched)),
        qt(concat(countOf(TrialStatus::Ok) + countOf(TrialStatus::StoppedEarly), " ran, ", failed, " failed, ",
                  formatCount(std::ssize(view.skips)), " skipped")));

    if (view.run.isImported()) {
        m_time->setFigure(kUnknown, "imported");
        return;
    }
    const double elapsed = view.run.finishedAt.value_or(unixSeconds()) - view.run.startedAt;
    std::string outlook =
        "started " + formatLocalTime(view.run.startedAt).substr(0, std::string_view("YYYY-MM-DD hh:mm").size());
    if (view.isRunning() && !view.mostTrials()) {
        outlook = "ends by itself";
    } else if (view.isRunning() && ended > 0) {
        const double perTrial = (view.trials[ended - 1].finishedAt.value_or(unixSeconds()) - view.run.startedAt) /
                                static_cast<double>(ended);
        outlook = "up to about " + formatDuration(std::max(perTrial * *view.mostTrials() - elapsed, 1.0)) + " left";
    }
    m_time->setFigure(qt(formatDuration(elapsed)), qt(outlook));
}

} // namespace shardtune::ui
