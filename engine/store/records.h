#pragma once

#include "engine/config/config.h"
#include "engine/search/forecast.h"
#include "engine/trial/trial_result.h"

#include <algorithm>

// What the database holds, as plain values. Times are seconds since 1970.
namespace shardtune {

enum class RunState {
    Running,
    /// The search came to its end or its limit.
    Finished,
    Stopped,
    /// The runner met an error of its own, or gave up on a job that fails under every strategy.
    Failed,
    /// The runner died.
    Interrupted,
};
inline constexpr auto kRunStateNames = enumNames<RunState>("running", "finished", "stopped", "failed", "interrupted");

struct RunRecord {
    int id = 0;
    std::string name;
    RunState state = RunState::Running;
    std::string endReason;
    double startedAt = 0;
    std::optional<double> finishedAt;

    std::filesystem::path configFile;
    /// The config as it ran, in JSON.
    std::string config;
    std::filesystem::path workingFolder;
    /// Holds a folder for each trial.
    std::filesystem::path folder;

    Metric metric;
    int nodes = 1;
    int gpusPerNode = 1;
    std::optional<double> memoryLimitMib;
    /// The limit less the headroom that is wanted of the winner, if any is.
    std::optional<double> allowedMemoryMib;
    Environment environment;
    std::string fingerprint;
    /// The same for what is trained and how it is measured.
    std::string jobFingerprint;
    std::vector<std::string> hosts;

    int candidates = 0;
    Algorithm algorithm = Algorithm::Grid;
    int taskLimit = 0;

    /// Its results come from another tuner, so it has no config to launch again.
    bool isImported() const { return configFile.empty(); }

    /// Unknown for a search that decides by itself when to end.
    std::optional<int> mostTrials(int skipped) const
    {
        return algorithm == Algorithm::Guided ? std::nullopt : std::optional(std::min(taskLimit, candidates - skipped));
    }
};

/// How the reason of a trial starts whose result is from an earlier run.
inline constexpr const char* kTakenOver = "not launched: ";

struct TrialRecord {
    /// From 1 within its run.
    int number = 0;
    Strategy strategy;
    /// Why the search chose it.
    std::string reason;
    /// What was predicted of it then.
    std::optional<Forecast> forecast;
    /// Set if it is the first result of its run and far from that.
    std::string surprise;
    std::filesystem::path folder;
    std::string commandLine;
    double startedAt = 0;
    std::optional<double> finishedAt;
    TrialResult result;

    TrialStatus status() const { return result.verdict.status; }
};

/// The names of the figures that any of the trials has.
std::vector<std::string> figureNamesOf(std::span<const TrialRecord> trials);

enum class EventKind {
    RunStarted,
    RunChanged,
    TrialStarted,
    TrialLaunched,
    Measured,
    TrialFinished,
    Skipped,
    RequestTaken,
    RunEnded
};
inline constexpr auto kEventKindNames =
    enumNames<EventKind>("run_started", "run_changed", "trial_started", "trial_launched", "measured", "trial_finished",
                         "skipped", "request_taken", "run_ended");

/// Every change to a run is one of these, so a follower needs only to ask for those after the last it saw.
struct Event {
    /// From 1 within its run.
    std::int64_t number = 0;
    EventKind kind = EventKind::RunStarted;
    std::optional<int> trial;
};

} // namespace shardtune
