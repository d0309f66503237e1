#pragma once

#include "engine/store/requests.h"
#include "ui/data/history.h"

#include <QTimer>

namespace shardtune::ui {

/// All that is known of one run so far.
struct RunView {
    RunRecord run;
    /// Trial n is at index n - 1.
    std::vector<TrialRecord> trials;
    std::map<int, std::vector<Reading>> readings;
    std::vector<Skip> skips;
    bool stopRequested = false;
    /// Memory samples are many, so they are held for one trial only. 0 if there is none.
    int focusedTrial = 0;
    std::vector<RankSample> samples;

    bool isRunning() const { return run.state == RunState::Running; }
    bool isPaused() const { return isRunning() && run.endReason == kPausedNote; }
    const TrialRecord* focused() const { return focusedTrial > 0 ? &trials.at(focusedTrial - 1) : nullptr; }
    /// The most trials that the run can still come to.
    std::optional<int> mostTrials() const { return run.mostTrials(static_cast<int>(skips.size())); }
};

/// Follows a run through its events, whoever started it and whenever.
class RunFollower : public QObject {
    Q_OBJECT

public:
    explicit RunFollower(History& history);

    void follow(int run);
    /// Empty until a run is followed.
    const std::optional<RunView>& view() const { return m_view; }

    /// Keeps the focus on one trial. Without that it is on the running trial, and at the end on the winner.
    void pinTrial(std::optional<int> trial);
    void request(RequestKind kind, std::optional<int> trial = std::nullopt);

signals:
    /// Another run is followed. changed() comes next.
    void switched();
    void changed();

private:
    void catchUp();
    void readEvents(Database& database);
    int trialToFocus() const;

    History& m_history;
    QTimer m_timer;
    std::optional<RunView> m_view;
    std::int64_t m_lastEvent = 0;
    std::optional<int> m_pinnedTrial;
};

} // namespace shardtune::ui
