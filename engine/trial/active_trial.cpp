#include "engine/trial/active_trial.h"

#include "engine/core/error.h"
#include "engine/core/files.h"
#include "engine/core/text.h"
#include "engine/core/units.h"
#include "engine/space/trial_config.h"
#include "engine/trial/guard/guard_advice.h"
#include "engine/trial/log/figure_names.h"
#include "engine/trial/log_check.h"
#include "engine/trial/logged_results.h"
#include "engine/trial/node/processes.h"
#include "engine/trial/node_plans.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <fcntl.h>

namespace shardtune {
namespace {

bool spawnsOwnRanks(const Config& config)
{
    return config.launch.launcher.kind == LauncherKind::Command;
}

} // namespace

ActiveTrial::ActiveTrial(const TrialContext& context, TrialOrder order)
    : m_context(context),
      m_order(std::move(order)),
      m_config(configForTrial(context.config, m_order.strategy)),
      m_supervisors(*context.nodes, m_config, m_order.folder),
      m_logs(m_config.metric.value(), spawnsOwnRanks(m_config) ? 1 : m_config.cluster.gpus(), spawnsOwnRanks(m_config)),
      m_ending{.spawnsOwnRanks = spawnsOwnRanks(m_config)},
      m_startedAt(steadySeconds())
{
    raiseOpenFileLimit();
    connect();
}

void ActiveTrial::connect()
{
    if (m_supervisors.connect()) {
        if (m_wasQueued) {
            m_news.queuedSeconds = steadySeconds() - m_startedAt;
        }
        m_startedAt = steadySeconds();
    } else if (std::string note = m_supervisors.lease().queueNote();
               !note.empty() && !std::exchange(m_wasQueued, true)) {
        m_news.queueNote = std::move(note);
    }
}

void ActiveTrial::advance()
{
    if (!m_supervisors.isConnected() && !m_supervisors.wereStopped()) {
        connect();
    }
    m_supervisors.keepAlive();
    for (Node& node : m_supervisors.nodes()) {
        for (const Message& message : node.link.channel().receive()) {
            receive(node, message);
        }
        if (const auto loss = m_supervisors.giveUpIfLost(node)) {
            noteFailure(node, *loss);
        }
    }
    const double seconds = steadySeconds() - m_startedAt;
    for (const double value : m_logs.sources().takeNewReadings()) {
        m_news.readings.push_back({seconds, value});
    }
    const std::size_t before = std::exchange(m_clockedSteps, m_logs.sources().timedSteps());
    if (m_clockedSteps > before) {
        m_stepClock.noteStep(seconds);
    }
    if (std::exchange(m_clockedOtherWork, m_logs.linesOfOtherWork()) < m_logs.linesOfOtherWork()) {
        m_stepClock.noteOtherWork(seconds);
    }
    if (m_clockedSteps > 0 && (before == 0 || isFinished())) {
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
        if (m_supervisors.takeOffer(node, decodeBody<NodeOffer>(message.body)) && !m_supervisors.wereStopped()) {
            startProcesses();
        }
        break;
    case MessageKind::Output:
        appendOutput(message.subject, message.body);
        break;
    case MessageKind::Samples:
        std::ranges::copy_if(decodeBody<std::vector<RankSample>>(message.body), std::back_inserter(m_news.samples),
                             [&](const RankSample& sample) { return m_memory.take(sample); });
        break;
    case MessageKind::Exited:
        noteExit(decodeBody<ProcessExit>(message.body));
        break;
    case MessageKind::Ending:
        // A node whose ranks have all finished ends early, and that touches nobody else.
        if ((m_supervisors.wereStopped() && !exitedCleanly()) || m_ending.firstFailure) {
            m_signalled = true;
            m_logs.noteEnding(m_ending.firstFailure ? std::optional(SignWeight::Memory) : std::nullopt);
        }
        break;
    case MessageKind::Failed:
        m_ending.nodeFailure = message.body;
        m_supervisors.stop();
        break;
    case MessageKind::Evicted:
        noteFailure(node, message.body);
        break;
    case MessageKind::Done:
        node.done = true;
        if (m_ending.firstFailure) {
            m_supervisors.stop();
        }
        break;
    default:
        throw Error("a supervisor sent a message that only the runner sends");
    }
}

void ActiveTrial::startProcesses()
{
    const TrialSite site{m_order.folder, m_supervisors.token(), m_context.onCpu, m_supervisors.shareFolder(),
                         m_context.keepsOutput};
    const TrialPlans plans = planNodes(m_config, m_order.strategy, m_context.sources, site, m_supervisors.endpoints());
    for (const EditedFile& file : plans.command.files) {
        createFolder(file.copy.parent_path());
        writeFileAtomically(file.copy, file.content);
    }
    for (const NodePlan& plan : plans.nodes) {
        for (const ProcessPlan& process : plan.processes) {
            appendOutput(process.number, "");
        }
    }
    m_supervisors.start(plans.nodes);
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
    // Supervisors with a scratch folder wait for this.
    if (exitedCleanly() && !m_supervisors.shareFolder()) {
        m_supervisors.stop();
    }
}

void ActiveTrial::noteFailure(const Node& node, const std::string& what)
{
    if (m_config.launch.launcher.isRemote()) {
        m_supervisors.lease().noteLoss();
        // A trial that was being ended anyway keeps what it has shown.
        if (m_ending.intervention && m_ending.intervention->kind != Intervention::Kind::Stall) {
            return;
        }
        m_ending.lostNodes = true;
    }
    if (m_ending.nodeFailure.empty()) {
        m_ending.nodeFailure = fmt::format("the supervisor on {} {}", node.name, what);
    }
    m_supervisors.stop();
}

void ActiveTrial::enforceLimits()
{
    using enum Intervention::Kind;
    const TrialLimits& limits = m_config.limits;
    const double now = steadySeconds();
    const double running = m_supervisors.isConnected() ? now - m_startedAt : 0;
    const std::optional<double> lastStepAt = m_stepClock.lastStepAt();
    const bool isAtLimit = running >= m_order.limitSeconds;
    const bool isAtDeadline = m_order.searchDeadline && now >= *m_order.searchDeadline;
    if ((isAtLimit || isAtDeadline) && m_stepClock.isOverdue(running) && !m_logs.sources().timed().isComplete()) {
        intervene(Stall, fmt::format("it hung: no step came in the {} before its time ran out",
                                     formatDuration(running - *lastStepAt)));
    } else if (isAtLimit) {
        intervene(TimeLimit, "reached its time limit of " + formatDuration(m_order.limitSeconds));
    } else if (isAtDeadline) {
        intervene(SearchDeadline, "the search's budget ran out");
    } else if (lastStepAt && running - *lastStepAt >= limits.stallSeconds) {
        intervene(Stall, fmt::format("no new reading for {} (stall_timeout)", formatDuration(limits.stallSeconds)));
    } else if (!lastStepAt && limits.startupSeconds && running >= *limits.startupSeconds) {
        intervene(Stall,
                  fmt::format("no first reading within {} (startup_timeout)", formatDuration(*limits.startupSeconds)));
    }
}

void ActiveTrial::cancel(const std::string& why)
{
    intervene(Intervention::Kind::Cancel, why);
}

void ActiveTrial::endEarly(const std::string& why)
{
    intervene(Intervention::Kind::CannotWin, why);
}

std::optional<MetricSummary> ActiveTrial::takeInterimMetric()
{
    // A summary goes through all steps, so a long trial gets one for every further twentieth of them.
    if (m_clockedSteps <= m_summarisedSteps + m_summarisedSteps / 20) {
        return std::nullopt;
    }
    m_summarisedSteps = m_clockedSteps;
    return m_logs.sources().areSurelyTraining() ? m_logs.summary() : std::nullopt;
}

void ActiveTrial::intervene(Intervention::Kind kind, const std::string& explanation)
{
    const bool endedByItself = m_ending.firstFailure || exitedCleanly();
    if (!m_supervisors.wereStopped() && !endedByItself) {
        m_ending.intervention = {kind, explanation};
    }
    m_supervisors.stop();
}

TrialNews ActiveTrial::takeNews()
{
    return std::exchange(m_news, {});
}

TrialResult ActiveTrial::result() const
{
    const Config& config = m_config;
    TrialResult result{.verdict = judgeTrial(m_ending, m_logs), .peakMemoryMib = m_memory.peakMib()};
    if (!m_contradiction.empty()) {
        result.verdict = {TrialStatus::Error, m_contradiction};
    } else if (config.launch.guard && result.verdict.status == TrialStatus::Error) {
        result.verdict.cause += guardAdviceFor(result.verdict.cause, *config.launch.guard);
    }
    if (result.verdict.status == TrialStatus::Ok || result.verdict.status == TrialStatus::StoppedEarly) {
        result.metric = m_logs.summary();
        // Trials of different batches have different losses.
        if (config.search.comparesLosses && !m_context.config.search.resizesTrials()) {
            result.losses = m_logs.losses();
        }
    }
    const bool ranOn = !m_ending.firstFailure && m_ending.nodeFailure.empty();
    if (ranOn && m_logs.sources().timedSteps() == 0 && result.verdict.status != TrialStatus::Cancelled) {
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
