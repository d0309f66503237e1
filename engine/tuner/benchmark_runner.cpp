#include "engine/tuner/benchmark_runner.h"

#include "engine/core/files.h"
#include "engine/core/line_splitter.h"
#include "engine/core/shell_words.h"
#include "engine/core/text.h"

#include <limits>

namespace shardtune {
namespace {

class BenchmarkRunner {
public:
    BenchmarkRunner(Database& database, const PreparedBenchmark& benchmark, const BenchmarkObserver& observer)
        : m_database(database),
          m_benchmark(benchmark),
          m_observer(observer),
          m_record(createBenchmark(database, benchmark.record))
    {}

    int run()
    {
        try {
            m_observer.started(m_record);
            launchAll();
        } catch (const std::exception& error) {
            endBenchmark(m_database, m_record.id, RunState::Failed, error.what());
            throw;
        }
        return m_record.id;
    }

private:
    void launchAll()
    {
        RunState state = RunState::Finished;
        std::vector<std::string> notes;
        for (std::size_t index = 0; index < m_benchmark.launches.size() && state == RunState::Finished; ++index) {
            const Environment& variables = m_benchmark.launches[index];
            const Verdict verdict = launch(variables, index + 1);
            const std::string cause =
                verdict.rank ? concat("rank ", *verdict.rank, ": ", verdict.cause) : verdict.cause;
            if (verdict.status == TrialStatus::Cancelled) {
                state = RunState::Stopped;
            } else if (verdict.status != TrialStatus::Ok && index == 0) {
                state = RunState::Failed;
            }
            if (verdict.status != TrialStatus::Ok) {
                notes.push_back(state == RunState::Finished ? concat(assignmentsOf(variables), " failed: ", cause)
                                                            : cause);
            }
        }
        endBenchmark(m_database, m_record.id, state, join(notes, "\n"));
    }

    Verdict launch(const Environment& variables, std::size_t number)
    {
        TrialContext context = m_benchmark.context;
        for (const auto& [name, value] : variables) {
            context.config.launch.environment[name] = value;
        }
        const LineSplitter::Visitor storeRow = [&](std::string_view line, std::int64_t) {
            if (auto row = parseResultLine(line)) {
                row->settings = assignmentsOf(variables);
                addMeasurement(m_database, m_record.id, *row);
                m_observer.measured(*row);
            }
        };
        LineSplitter splitter;
        const auto readFirstRank = [&](int process, std::string_view bytes) {
            if (process == 0) {
                splitter.feed(bytes, storeRow);
            }
        };
        ActiveTrial trial(context, {.folder = createFreshFolder(m_record.folder / concat("launch-", number)),
                                    .limitSeconds = std::numeric_limits<double>::infinity(),
                                    .onOutput = readFirstRank});
        while (!trial.isFinished()) {
            waitForInput(trial.descriptors(), 0.1);
            trial.advance();
            trial.takeNews();
            if (m_observer.isInterrupted() || loadBenchmark(m_database, m_record.id).stopRequested) {
                trial.cancel("stopped on request");
            }
        }
        return trial.result().verdict;
    }

    Database& m_database;
    const PreparedBenchmark& m_benchmark;
    const BenchmarkObserver& m_observer;
    BenchmarkRecord m_record;
};

} // namespace

int measureNetwork(Database& database, const PreparedBenchmark& benchmark, const BenchmarkObserver& observer)
{
    return BenchmarkRunner(database, benchmark, observer).run();
}

} // namespace shardtune
