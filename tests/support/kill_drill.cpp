#include "tests/support/kill_drill.h"

#include "engine/base/units.h"
#include "engine/store/queries.h"
#include "engine/store/runner_liveness.h"
#include "engine/store/schema.h"
#include "tests/support/workbench.h"

#include <csignal>
#include <random>
#include <thread>

namespace shardtune::test {
namespace {

class KillDrill {
public:
    explicit KillDrill(unsigned seed) : m_random(seed)
    {
        // No two are close, so that no strategy is launched twice.
        m_bench.writeFakeJob({"50", "leave_daemon", "segfault", "400", "200", "800"},
                             seed % 2 == 1 ? "'search_algo': {'name': 'guided'}" : "");
    }

    DrillReport run(int mostKills)
    {
        while (m_state != RunState::Finished && m_report.faults.empty()) {
            const auto runner = m_bench.startCli(m_state ? Strings{"resume", "1"} : Strings{"run", "tune.json"});
            const bool isKilled = endsByKill(*runner, m_report.kills < mostKills ? nextMomentMs() : -1);
            const std::string said = runner->readAllStandardError().toStdString();
            expect(isKilled || runner->exitCode() == 0, "the runner failed: " + said);
            m_report.kills += isKilled ? 1 : 0;
            awaitCleanUp();
            endsByKill(*m_bench.startCli({"runs"}), static_cast<int>(m_random() % 20));
            inspect(said);
        }
        if (m_report.faults.empty()) {
            checkTheEnd();
        }
        return m_report;
    }

private:
    /// A third fall into the start, where the database is created and the run is taken up.
    int nextMomentMs() { return static_cast<int>(m_random() % 3 == 0 ? m_random() % 60 : m_random() % 900); }

    static bool endsByKill(QProcess& process, int afterMs)
    {
        process.waitForStarted(-1);
        if (!process.waitForFinished(afterMs)) {
            process.kill();
            process.waitForFinished(-1);
        }
        return process.exitStatus() == QProcess::CrashExit && process.exitCode() == SIGKILL;
    }

    void expect(bool holds, const std::string& fault)
    {
        if (!holds) {
            m_report.faults.push_back(concat("after kill ", m_report.kills, ", ", fault));
        }
    }

    void awaitCleanUp()
    {
        constexpr double kPatienceSeconds = 60;
        const double start = steadySeconds();
        while (!m_bench.survivors().empty() && steadySeconds() < start + kPatienceSeconds) {
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
        }
        m_report.longestCleanUpSeconds = std::max(m_report.longestCleanUpSeconds, steadySeconds() - start);
        expect(steadySeconds() < start + kPatienceSeconds, "a rank was left");
    }

    /// `said` is what the runner had printed, with a line for each trial that it finished.
    void inspect(const std::string& said)
    {
        Database database = openDatabase(m_bench.database());
        expect(database.selectInteger("SELECT integrity_check = 'ok' FROM pragma_integrity_check") == 1,
               "the database is damaged");
        for (const std::string& line : split(said, '\n')) {
            if (line.starts_with('[')) {
                m_announced.push_back(std::stoi(line.substr(1)));
            }
        }
        markInterruptedRuns(database);
        const std::vector<RunSummary> runs = listRuns(database);
        m_state = runs.empty() ? std::nullopt : std::optional(runs.front().run.state);
        expect(runs.size() <= 1, "there is a second run");
        expect(!m_state || m_state == RunState::Interrupted || m_state == RunState::Finished,
               "the run is not shown as interrupted");
        m_trials = loadTrials(database, 1);
        for (const int number : m_announced) {
            expect(number <= std::ssize(m_trials) && m_trials[number - 1].status() != TrialStatus::Interrupted,
                   concat("the finished trial ", number, " is lost"));
        }
        m_skips = loadSkips(database, 1);
    }

    void checkTheEnd()
    {
        std::map<int, int> finished;
        for (const TrialRecord& trial : m_trials) {
            const int batch = trial.strategy.microBatch;
            expect(finished[batch] == 0, concat("trial ", trial.number, " repeats a finished one"));
            if (trial.status() == TrialStatus::Interrupted) {
                ++m_report.trialsCutShort;
            } else {
                ++finished[batch];
                expect((trial.status() == TrialStatus::Error) == (batch == 3),
                       concat("trial ", trial.number, " has the wrong status"));
            }
        }
        for (int batch = 1; batch <= 6; ++batch) {
            const auto skips =
                std::ranges::count(m_skips, batch, [](const Skip& skip) { return skip.strategy.microBatch; });
            expect(finished[batch] + skips == 1,
                   concat("micro batch ", batch, " was tried or skipped ", finished[batch] + skips, " times"));
        }
    }

    Workbench m_bench;
    std::mt19937 m_random;
    DrillReport m_report;
    /// Empty until the run is stored.
    std::optional<RunState> m_state;
    std::vector<int> m_announced;
    std::vector<TrialRecord> m_trials;
    std::vector<Skip> m_skips;
};

} // namespace

DrillReport drillKills(unsigned seed, int mostKills)
{
    return KillDrill(seed).run(mostKills);
}

} // namespace shardtune::test
