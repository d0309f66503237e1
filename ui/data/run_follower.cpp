#include "ui/data/run_follower.h"

#include "engine/store/standings.h"

#include <algorithm>
#include <set>
#include <utility>

namespace shardtune::ui {
namespace {

template <typename Item>
void append(std::vector<Item>& items, const std::vector<Item>& more)
{
    items.insert(items.end(), more.begin(), more.end());
}

} // namespace

RunFollower::RunFollower(History& history) : m_history(history)
{
    m_timer.setInterval(std::chrono::milliseconds(200));
    connect(&m_timer, &QTimer::timeout, this, &RunFollower::catchUp);
}

void RunFollower::follow(int run)
{
    if (m_view && m_view->run.id == run) {
        return;
    }
    m_history.use([&](Database& database) {
        m_view = RunView{.run = loadRun(database, run)};
        m_lastEvent = 0;
        m_pinnedTrial.reset();
    });
    if (m_view) {
        emit switched();
        m_timer.start();
        catchUp();
    }
}

void RunFollower::pinTrial(std::optional<int> trial)
{
    m_pinnedTrial = trial;
    catchUp();
}

void RunFollower::request(RequestKind kind, std::optional<int> trial)
{
    m_history.use([&](Database& database) {
        sendRequest(database, m_view->run.id, kind, trial);
        m_view->stopRequested = m_view->stopRequested || kind == RequestKind::Stop;
    });
    emit changed();
}

void RunFollower::catchUp()
{
    m_history.use([&](Database& database) { database.read([&] { readEvents(database); }); });
    if (!m_view->isRunning()) {
        m_timer.stop();
    }
    emit changed();
}

void RunFollower::readEvents(Database& database)
{
    RunView& view = *m_view;
    const int run = view.run.id;
    const std::vector<Event> events = loadEvents(database, run, m_lastEvent);
    std::set<int> changedTrials;
    for (const Event& event : events) {
        if (event.trial) {
            changedTrials.insert(*event.trial);
        }
        if (event.kind == EventKind::RunEnded || event.kind == EventKind::RunChanged) {
            view.run = loadRun(database, run);
        }
    }
    for (const int trial : changedTrials) {
        view.trials.resize(std::max<std::size_t>(view.trials.size(), trial));
        view.trials[trial - 1] = loadTrial(database, run, trial);
        append(view.readings[trial], loadReadings(database, run, trial, m_lastEvent));
    }
    append(view.skips, loadSkips(database, run, m_lastEvent));

    const int focus = trialToFocus();
    if (std::exchange(view.focusedTrial, focus) != focus) {
        view.samples = loadSamples(database, run, focus);
    } else {
        append(view.samples, loadSamples(database, run, focus, m_lastEvent));
    }
    if (!events.empty()) {
        m_lastEvent = events.back().number;
    }
}

int RunFollower::trialToFocus() const
{
    const TrialRecord* winner = m_view->isRunning() ? nullptr : standingsOf(m_view->trials, m_view->run).winner;
    return m_pinnedTrial.value_or(winner != nullptr ? winner->number : static_cast<int>(m_view->trials.size()));
}

} // namespace shardtune::ui
