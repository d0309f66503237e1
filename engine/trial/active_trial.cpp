#include "engine/trial/active_trial.h"

#include "engine/core/error.h"
#include "engine/core/files.h"
#include "engine/core/text.h"
#include "engine/core/units.h"
#include "engine/space/trial_config.h"
#include "engine/trial/log/figure_names.h"
#include "engine/trial/log_check.h"
#include "engine/trial/logged_results.h"
#include "engine/trial/node/processes.h"
#include "engine/trial/node_plans.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <ranges>
#include <utility>

#include <fcntl.h>

namespace shardtune {
namespace {

/// A supervisor needs a few seconds to end its processes, and longer if they hold much GPU memory.
constexpr double kSupervisorPatienceSeconds = 60;
/// Beyond this many, samples are kept ever further apart, so that weeks of training do not fill the database.
constexpr double kSamplesOfFullDetail = 5000;

std::string randomToken()
{
    std::random_device random;
    return fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

bool spawnsOwnRanks(const Config& config)
{
    return config.launch.launcher.kind == LauncherKind::Command;
}

} // namespace

ActiveTrial::ActiveTrial(const TrialContext& context, TrialOrder order)
    : m_context(context),
      m_order(std::move(order)),
      m_config(configForTrial(context.config, m_order.strategy)),
      m_token(randomToken()),
      m_lease(context.nodes->lease()),
      m_logs(m_config.metric.value().name, spawnsOwnRanks(m_config) ? 1 : m_config.cluster.gpus(),
             spawnsOwnRanks(m_config)),
      m_ending{.spawnsOwnRanks = spawnsOwnRanks(m_config)},
      m_startedAt(steadySeconds())
{
    raiseOpenFileLimit();
    connect();
}

std::filesystem::path ActiveTrial::markerFile() const
{
    return m_order.folder / concat(".seen-", std::hash<std::string>()(m_token));
}

void ActiveTrial::connect()
{
    const auto routes = m_lease->routes(m_order.folder);
    if (!routes) {
        if (const std::string note = m_lease->queueNote(); !note.empty() && !std::exchange(m_wasQueued, true)) {
            m_news.queueNote = note;
        }
        return;
    }
    if (m_wasQueued) {
        m_news.queuedSeconds = steadySeconds() - m_startedAt;
    }
    m_startedAt = steadySeconds();
    writeFileAtomically(markerFile(), "");
    const NodeInquiry inquiry{m_config.cluster.gpusPerNode + 1, markerFile().string()};
    for (const NodeRoute& route : *routes | std::views::take(m_config.cluster.nodes)) {
        m_nodes.emplace_back(route).link.channel().send(MessageKind::Inquire, 0, encodeBody(inquiry));
    }
}

void ActiveTrial::keepAlive()
{
    if (steadySeconds() < m_nextPingAt) {
        return;
    }
    m_nextPingAt = steadySeconds() + m_config.launch.launcher.silenceSeconds / 6.0;
    for (Node& node : m_nodes) {
        node.link.channel().send(MessageKind::Ping);
    }
}

void ActiveTrial::takeOffer(Node& node, const NodeOffer& offer)
{
    node.endpoints.ports = offer.ports;
    // A single node's rendezvous need not face the network.
    if (m_config.cluster.nodes == 1 || node.endpoints.address.empty()) {
        node.endpoints.address = m_config.cluster.nodes == 1 ? "127.0.0.1" : offer.address;
    }
    m_folderIsShared = m_folderIsShared && offer.seesMarker;
    if (!m_stopSentAt && std::ranges::none_of(m_nodes, [](const Node& each) { return each.endpoints.ports.empty(); })) {
        startProcesses();
    }
}

std::vector<int> ActiveTrial::descriptors()
{
    std::vector<int> descriptors;
    for (Node& node : m_nodes) {
        descriptors.push_back(node.link.channel().inputDescriptor());
    }
    return descriptors;
}

void ActiveTrial::advance()
{
    if (m_nodes.empty() && !m_stopSentAt) {
        connect();
    }
    keepAlive();
    for (Node& node : m_nodes) {
        for (const Message& message : node.link.channel().receive()) {
            receive(node, message);
        }
        if (!node.done && !node.link.channel().isOpen()) {
            noteLoss(node, "ended unexpectedly");
        } else if (!node.done && m_stopSentAt && steadySeconds() > *m_stopSentAt + kSupervisorPatienceSeconds) {
            noteLoss(node, "could not end the trial's processes");
        }
    }
    const bool hadReading = m_lastReadingAt.has_value();
    for (const double value : m_logs.takeNewReadings()) {
        m_lastReadingAt = steadySeconds();
        m_news.readings.push_back({*m_lastReadingAt - m_startedAt, value});
    }
    if (m_lastReadingAt && (!hadReading || isFinished())) {
        checkWhatRuns();
    }
    enforceLimits();
}

void ActiveTrial::checkWhatRuns()
{
    m_contradiction = contradictionInLogs(m_config, m_order.strategy, m_order.folder, m_logs.processes());
    if (!m_contradiction.empty()) {
        cancel(m_contradiction);
    }
}

void ActiveTrial::receive(Node& node, const Message& message)
{
    switch (message.kind) {
    case MessageKind::Offer:
        takeOffer(node, decodeBody<NodeOffer>(message.body));
        break;
    case MessageKind::Output:
        appendOutput(message.subject, message.body);
        break;
    case MessageKind::Samples:
        noteSamples(decodeBody<std::vector<RankSample>>(message.body));
        break;
    case MessageKind::Exited:
        noteExit(decodeBody<ProcessExit>(message.body));
        break;
    case MessageKind::Ending:
        // A node whose ranks have all finished ends early, and that touches nobody else.
        if (m_stopSentAt || m_ending.firstFailure) {
            m_signalled = true;
            m_logs.noteEnding(m_ending.firstFailure ? std::optional(SignWeight::Memory) : std::nullopt);
        }
        break;
    case MessageKind::Failed:
        m_ending.nodeFailure = message.body;
        stopNodes();
        break;
    case MessageKind::Evicted:
        noteFailure(node, message.body);
        break;
    case MessageKind::Done:
        node.done = true;
        if (m_ending.firstFailure) {
            stopNodes();
        }
        break;
    default:
        throw Error("a supervisor sent a message that only the runner sends");
    }
}

void ActiveTrial::startProcesses()
{
    std::filesystem::remove(markerFile());
    std::vector<NodeEndpoints> endpoints;
    std::ranges::transform(m_nodes, std::back_inserter(endpoints), &Node::endpoints);
    const TrialSite site{m_order.folder, m_token, m_context.onCpu, m_folderIsShared, m_context.keepsOutput};
    const TrialPlans plans = planNodes(m_config, m_order.strategy, m_context.sources, site, endpoints);
    for (const EditedFile& file : plans.command.files) {
        createFolder(file.copy.parent_path());
        writeFileAtomically(file.copy, file.content);
    }
    auto plan = plans.nodes.begin();
    for (Node& node : m_nodes) {
        for (const ProcessPlan& process : plan->processes) {
            appendOutput(process.number, "");
        }
        node.link.channel().send(MessageKind::Start, 0, encodeBody(*plan++));
    }
    m_startedAt = steadySeconds();
    m_news.commandLine = commandLineOf(plans.command);
}

void ActiveTrial::appendOutput(int process, std::string_view bytes)
{
    FileDescriptor& file = m_logFiles[process];
    if (!file.isOpen()) {
        file = FileDescriptor(
            open(logFileOf(m_order.folder, process).c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
    }
    if (!file.isOpen() || !writeAll(file.get(), bytes)) {
        throw Error(withSystemReason("cannot write " + logFileOf(m_order.folder, process).string()));
    }
    m_logs.feed(process, bytes);
    if (m_order.onOutput) {
        m_order.onOutput(process, bytes);
    }
}

void ActiveTrial::noteExit(const ProcessExit& exit)
{
    m_logs.finish(exit.process);
    if (m_signalled) {
        return;
    }
    if (!exit.failed()) {
        ++m_cleanExits;
    } else if (!m_ending.firstFailure) {
        m_ending.firstFailure = exit;
    }
}

void ActiveTrial::noteSamples(const std::vector<RankSample>& samples)
{
    for (const RankSample& sample : samples) {
        const bool isPeak = sample.memoryMib > m_peakMemoryMib;
        m_peakMemoryMib = std::max({m_peakMemoryMib.value_or(0), sample.memoryMib, sample.peakMib.value_or(0)});
        if (double& keptAt = m_sampleKeptAt[sample.rank];
            isPeak || sample.seconds - keptAt >= sample.seconds / kSamplesOfFullDetail) {
            keptAt = sample.seconds;
            m_news.samples.push_back(sample);
        }
    }
}

void ActiveTrial::noteLoss(Node& node, const std::string& why)
{
    node.done = true;
    node.link.kill();
    killProcessesWithToken(m_token);
    const std::string said = node.link.lastErrors();
    noteFailure(node, said.empty() ? why : concat(why, ": ", said));
}

void ActiveTrial::noteFailure(const Node& node, const std::string& what)
{
    if (m_config.launch.launcher.isRemote()) {
        m_lease->noteLoss();
        // A trial that was being ended anyway keeps what it has shown.
        if (m_ending.intervention && m_ending.intervention->kind != Intervention::Kind::Stall) {
            return;
        }
        m_ending.lostNodes = true;
    }
    if (m_ending.nodeFailure.empty()) {
        m_ending.nodeFailure = fmt::format("the supervisor on {} {}", node.name, what);
    }
    stopNodes();
}

void ActiveTrial::enforceLimits()
{
    using enum Intervention::Kind;
    const TrialLimits& limits = m_config.limits;
    const double now = steadySeconds();
    const double running = m_nodes.empty() ? 0 : now - m_startedAt;
    if (running >= m_order.limitSeconds) {
        intervene(TimeLimit, "reached its time limit of " + formatDuration(m_order.limitSeconds));
    } else if (m_order.searchDeadline && now >= *m_order.searchDeadline) {
        intervene(SearchDeadline, "the search's budget ran out");
    } else if (m_lastReadingAt && now - *m_lastReadingAt >= limits.stallSeconds) {
        intervene(Stall, fmt::format("no new reading for {} (stall_timeout)", formatDuration(limits.stallSeconds)));
    } else if (!m_lastReadingAt && limits.startupSeconds && running >= *limits.startupSeconds) {
        intervene(Stall,
                  fmt::format("no first reading within {} (startup_timeout)", formatDuration(*limits.startupSeconds)));
    }
}

void ActiveTrial::cancel(const std::string& why)
{
    intervene(Intervention::Kind::Cancel, why);
}

void ActiveTrial::endEarly(const EarlyEnd& end)
{
    intervene(end.status == TrialStatus::Ok ? Intervention::Kind::KnownWellEnough : Intervention::Kind::CannotWin,
              end.reason);
}

std::optional<MetricSummary> ActiveTrial::interimMetric() const
{
    return summariseReadings(m_logs.readings());
}

void ActiveTrial::intervene(Intervention::Kind kind, const std::string& explanation)
{
    const bool endedByItself = m_ending.firstFailure || exitedCleanly();
    if (!m_stopSentAt && !endedByItself) {
        m_ending.intervention = {kind, explanation};
    }
    stopNodes();
}

void ActiveTrial::stopNodes()
{
    if (m_stopSentAt) {
        return;
    }
    m_stopSentAt = steadySeconds();
    for (Node& node : m_nodes) {
        node.link.channel().send(MessageKind::Stop);
    }
}

TrialNews ActiveTrial::takeNews()
{
    return std::exchange(m_news, {});
}

bool ActiveTrial::isFinished() const
{
    return m_nodes.empty() ? m_stopSentAt.has_value() : std::ranges::all_of(m_nodes, &Node::done);
}

TrialResult ActiveTrial::result() const
{
    const Config& config = m_config;
    TrialResult result{.verdict = judgeTrial(m_ending, m_logs, config.metric->name), .peakMemoryMib = m_peakMemoryMib};
    if (!m_contradiction.empty()) {
        result.verdict = {TrialStatus::Error, m_contradiction};
    }
    if (result.verdict.status == TrialStatus::Ok || result.verdict.status == TrialStatus::StoppedEarly) {
        result.metric = interimMetric();
    }
    const bool ranOn = !m_ending.firstFailure && m_ending.nodeFailure.empty();
    if (ranOn && m_logs.readings().empty() && result.verdict.status != TrialStatus::Cancelled) {
        // Some frameworks print on the first rank and some on the last.
        const std::vector<std::string> names =
            figureNamesIn({logFileOf(m_order.folder, 0), logFileOf(m_order.folder, m_logs.processes() - 1)});
        result.verdict.cause += names.empty() ? "" : "; the logs have figures for " + join(names, ", ");
    }
    if (result.metric && config.metric->unit) {
        const StepSize step{config.model.globalBatch, config.model.sequenceLength, config.cluster.gpus()};
        result.throughput = throughputOf(result.metric->value, *config.metric->unit, step);
    }
    addLoggedResults(result, config, m_order.folder, m_logs.processes());
    return result;
}

} // namespace shardtune
