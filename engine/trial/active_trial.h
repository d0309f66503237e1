#pragma once

#include "engine/search/search.h"
#include "engine/trial/launcher/node_pool.h"
#include "engine/trial/rank_plan.h"
#include "engine/trial/verdict.h"

#include <list>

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

    std::vector<int> descriptors();
    /// Takes in the nodes' messages and enforces the time limits. Throws Error if a log cannot be written.
    void advance();
    void cancel(const std::string& why);
    void endEarly(const EarlyEnd& end);
    /// Of the readings so far.
    std::optional<MetricSummary> interimMetric() const;
    TrialNews takeNews();

    /// No process of the trial is left.
    bool isFinished() const;
    /// Every process has exited by itself, with status 0.
    bool exitedCleanly() const { return m_cleanExits == m_logs.processes(); }
    TrialResult result() const;

private:
    struct Node {
        explicit Node(const NodeRoute& route)
            : link(route),
              name(route.name.empty() ? route.address : route.name),
              endpoints{route.address, {}, route.firstGpu}
        {}

        NodeLink link;
        std::string name;
        NodeEndpoints endpoints;
        bool done = false;
    };

    void connect();
    void keepAlive();
    void takeOffer(Node& node, const NodeOffer& offer);
    std::filesystem::path markerFile() const;
    void noteFailure(const Node& node, const std::string& what);
    void receive(Node& node, const Message& message);
    void startProcesses();
    void appendOutput(int process, std::string_view bytes);
    void noteExit(const ProcessExit& exit);
    void noteSamples(const std::vector<RankSample>& samples);
    void noteLoss(Node& node, const std::string& why);
    void enforceLimits();
    void checkWhatRuns();
    void intervene(Intervention::Kind kind, const std::string& explanation);
    void stopNodes();

    const TrialContext& m_context;
    TrialOrder m_order;
    /// This trial's own.
    Config m_config;
    std::string m_token;
    std::unique_ptr<NodePool::Lease> m_lease;
    /// Empty while the trial is queued.
    std::list<Node> m_nodes;
    TrialLogs m_logs;
    std::map<int, FileDescriptor> m_logFiles;
    TrialEnding m_ending;
    /// How its logs contradict what it was meant to run.
    std::string m_contradiction;
    TrialNews m_news;
    std::optional<double> m_peakMemoryMib;
    /// By rank.
    std::map<int, double> m_sampleKeptAt;
    int m_cleanExits = 0;
    bool m_signalled = false;
    bool m_folderIsShared = true;
    bool m_wasQueued = false;
    // On the steady clock.
    double m_startedAt;
    double m_nextPingAt = 0;
    std::optional<double> m_lastReadingAt;
    std::optional<double> m_stopSentAt;
};

} // namespace shardtune
