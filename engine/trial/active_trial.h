#pragma once

#include "engine/trial/memory_trace.h"
#include "engine/trial/step_clock.h"
#include "engine/trial/supervisors.h"
#include "engine/trial/verdict.h"

namespace shardtune {

/// What all trials of a run share.
struct TrialContext {
    Config config;

    SourceFiles sources;
    std::shared_ptr<NodePool> nodes;
    bool onCpu = false;
    /// What a trial writes on a node without a shared file system stays there.
    bool keepsOutput = false;
};

struct TrialOrder {
    Strategy strategy;
    /// Fresh and empty.
    std::filesystem::path folder;
    double limitSeconds = 0;
    /// On the steady clock: when the whole search must end.
    std::optional<double> searchDeadline;
    /// If set, gets each process's output as it comes.
    std::function<void(int process, std::string_view bytes)> onOutput;
};

/// What happened since the last look.
struct TrialNews {
    /// Once, when the processes are started.
    std::optional<std::string> commandLine;
    /// Once, if it has to queue: what it waits for. And once that is over: how long it took.
    std::optional<std::string> queueNote;
    std::optional<double> queuedSeconds;
    std::vector<Reading> readings;
    std::vector<RankSample> samples;
};

/// One attempt, from starting its supervisors to its result. It never waits, so that one loop can drive several:
/// wait for input on descriptors(), for a tenth of a second at most, then call advance().
/// Destroying it ends its processes.
class ActiveTrial {
public:
    /// Takes a free place of the context, which must outlive the trial. Throws Error.
    ActiveTrial(const TrialContext& context, TrialOrder order);

    std::vector<int> descriptors() { return m_supervisors.descriptors(); }
    /// Takes in the nodes' messages and enforces the time limits. Throws Error if a log cannot be written.
    void advance();
    void cancel(const std::string& why);
    /// It cannot win.
    void endEarly(const std::string& why);
    /// Of the training steps so far, if enough have come since the last call to change it.
    std::optional<MetricSummary> takeInterimMetric();
    TrialNews takeNews();

    /// No process of the trial is left.
    bool isFinished() const { return m_supervisors.areDone(); }
    /// Every process has exited by itself, with status 0.
    bool exitedCleanly() const { return m_cleanExits == m_logs.processes(); }
    TrialResult result() const;

private:
    using Node = Supervisors::Node;

    void connect();
    void receive(Node& node, const Message& message);
    void startProcesses();
    void appendOutput(int process, std::string_view bytes);
    void noteExit(const ProcessExit& exit);
    void noteFailure(const Node& node, const std::string& what);
    void enforceLimits();
    void checkWhatRuns();
    void intervene(Intervention::Kind kind, const std::string& explanation);

    const TrialContext& m_context;
    TrialOrder m_order;
    /// This trial's own.
    Config m_config;
    Supervisors m_supervisors;
    TrialLogs m_logs;
    std::map<int, FileDescriptor> m_logFiles;
    TrialEnding m_ending;
    /// How its logs contradict what it was meant to run.
    std::string m_contradiction;
    TrialNews m_news;
    MemoryTrace m_memory;
    int m_cleanExits = 0;
    bool m_signalled = false;
    bool m_wasQueued = false;
    /// On the steady clock.
    double m_startedAt;
    StepClock m_stepClock;
    std::size_t m_clockedSteps = 0;
    std::size_t m_clockedOtherWork = 0;
    std::size_t m_summarisedSteps = 0;
};

} // namespace shardtune
