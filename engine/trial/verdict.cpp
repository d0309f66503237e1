#include "engine/trial/verdict.h"

#include <fmt/format.h>

#include <csignal>
#include <cstring>

namespace shardtune {
namespace {

/// What a rank reports when another has failed.
bool isEcho(const Finding& finding)
{
    return finding.sign.status == TrialStatus::NcclError ||
           finding.line.find("communication broke off") != std::string::npos;
}

class Judge {
public:
    Judge(const TrialEnding& ending, const TrialLogs& logs) : m_ending(ending), m_logs(logs) {}

    Verdict afterFailure(const ProcessExit& exit) const
    {
        // A rank that runs out of memory breaks its peers' connections, and they may be quicker to exit.
        if (const auto process = weightiestLog(SignWeight::Memory, exit.process)) {
            return fromLog(*process);
        }

        const std::optional<Finding>& own = m_logs.watch(exit.process).finding();
        const bool killed = exit.signal == SIGKILL || exit.code == 128 + SIGKILL || m_ending.spawnsOwnRanks;
        if (killed && exit.kernelKilledForMemory) {
            return fromLastLines(TrialStatus::HostOom, "killed by the kernel because the host ran out of memory",
                                 exit.process);
        }

        const bool blamesPeer = own && (own->sign.weight == SignWeight::Symptom || isEcho(*own));
        if (const auto peer = blamesPeer ? logWithOwnFault() : std::nullopt) {
            return fromLog(*peer);
        }
        if (own && own->sign.weight >= SignWeight::Error) {
            return fromLog(exit.process);
        }
        const std::string how = exit.signal != 0
                                    ? fmt::format("killed by signal {} ({})", exit.signal, strsignal(exit.signal))
                                    : fmt::format("exited with status {}", exit.code);
        return fromLastLines(TrialStatus::Error, how, exit.process);
    }

    Verdict afterIntervention(const Intervention& intervention) const
    {
        if (intervention.kind == Intervention::Kind::Cancel) {
            return {TrialStatus::Cancelled, intervention.explanation};
        }
        // A rank can fail and then hang rather than exit.
        if (const auto process = weightiestLog(SignWeight::Known)) {
            return fromLog(*process);
        }
        if (intervention.kind == Intervention::Kind::Stall) {
            return withAnyEvidence(TrialStatus::Stalled, intervention.explanation);
        }
        if (!m_logs.readings().empty()) {
            const bool cannotWin = intervention.kind == Intervention::Kind::CannotWin;
            return {cannotWin ? TrialStatus::StoppedEarly : TrialStatus::Ok, intervention.explanation};
        }
        const bool itsOwnLimit = intervention.kind == Intervention::Kind::TimeLimit;
        return withAnyEvidence(itsOwnLimit ? TrialStatus::Timeout : TrialStatus::Cancelled,
                               intervention.explanation + " before the first reading");
    }

    Verdict afterCleanExit(const std::string& metricName) const
    {
        // Other errors are common while a finished job shuts down, and the exit status overrules them.
        const bool hasReadings = !m_logs.readings().empty();
        if (const auto process = weightiestLog(hasReadings ? SignWeight::Known : SignWeight::Error)) {
            Verdict verdict = fromLog(*process);
            if (!hasReadings || verdict.status == TrialStatus::Oom || verdict.status == TrialStatus::HostOom ||
                verdict.status == TrialStatus::Nan) {
                return verdict;
            }
        }
        if (hasReadings) {
            return {TrialStatus::Ok};
        }
        return withAnyEvidence(TrialStatus::Error,
                               fmt::format("finished without a figure for \"{}\" in any log", metricName));
    }

private:
    /// The process whose log has the weightiest sign of at least that weight. `preferred` wins a tie.
    std::optional<int> weightiestLog(SignWeight least, int preferred = 0) const
    {
        std::optional<int> best;
        for (int offset = 0; offset < m_logs.processes(); ++offset) {
            const int process = (preferred + offset) % m_logs.processes();
            const std::optional<Finding>& finding = m_logs.watch(process).finding();
            if (finding && (best ? finding->sign.weight > least : finding->sign.weight >= least)) {
                best = process;
                least = finding->sign.weight;
            }
        }
        return best;
    }

    /// A process with an error that cannot be the effect of another's.
    std::optional<int> logWithOwnFault() const
    {
        for (int process = 0; process < m_logs.processes(); ++process) {
            const std::optional<Finding>& finding = m_logs.watch(process).finding();
            if (finding && finding->sign.weight >= SignWeight::Error && !isEcho(*finding)) {
                return process;
            }
        }
        return std::nullopt;
    }

    std::optional<int> rankOf(int process) const
    {
        const std::optional<Finding>& finding = m_logs.watch(process).finding();
        if (!m_ending.spawnsOwnRanks) {
            return process;
        }
        return finding ? finding->namedRank : std::nullopt;
    }

    Verdict fromLog(int process) const
    {
        const Finding& finding = *m_logs.watch(process).finding();
        return {finding.sign.status, finding.line, rankOf(process), finding.excerpt, process, finding.offset};
    }

    Verdict fromLastLines(TrialStatus status, const std::string& cause, int process) const
    {
        return {status, cause, rankOf(process), m_logs.watch(process).lastLines(), process};
    }

    /// For an ending that no rank announced: the logs may still hold a hint.
    Verdict withAnyEvidence(TrialStatus status, const std::string& cause) const
    {
        const auto process = weightiestLog(SignWeight::Error);
        Verdict verdict = process ? fromLog(*process) : Verdict{.evidence = m_logs.watch(0).lastLines(), .process = 0};
        verdict.status = status;
        verdict.cause = cause;
        return verdict;
    }

    const TrialEnding& m_ending;
    const TrialLogs& m_logs;
};

} // namespace

Verdict judgeTrial(const TrialEnding& ending, const TrialLogs& logs, const std::string& metricName)
{
    const Judge judge(ending, logs);
    // The ranks on the other nodes then fail too, and may be heard of first.
    if (ending.lostNodes) {
        return {TrialStatus::Interrupted, ending.nodeFailure};
    }
    if (ending.firstFailure) {
        return judge.afterFailure(*ending.firstFailure);
    }
    const bool cancelled = ending.intervention && ending.intervention->kind == Intervention::Kind::Cancel;
    if (!ending.nodeFailure.empty() && !cancelled) {
        return {TrialStatus::Error, ending.nodeFailure};
    }
    return ending.intervention ? judge.afterIntervention(*ending.intervention) : judge.afterCleanExit(metricName);
}

} // namespace shardtune
