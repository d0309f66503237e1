#include "engine/tuner/tuner.h"

#include "engine/core/files.h"
#include "engine/core/text.h"
#include "engine/core/units.h"
#include "engine/store/requests.h"
#include "engine/store/run_writer.h"

#include <fmt/format.h>

#include <algorithm>

namespace shardtune {
namespace {

/// How often measurements are stored and requests are looked for.
constexpr double kTickSeconds = 0.1;
/// A trial takes the whole cluster.
constexpr std::size_t kTrialsAtOnce = 1;

class Tuner {
public:
    Tuner(Database& database, const PreparedRun& run, RunObserver& observer)
        : m_database(database),
          m_context(run.context),
          m_observer(observer),
          m_run(createRun(database, run.record)),
          m_writer(database, m_run.id),
          m_search(makeSearch(run.context.config, run.candidates))
    {
        if (const auto seconds = m_context.config.search.searchSeconds) {
            m_deadline = steadySeconds() + *seconds;
        }
    }

    int run()
    {
        try {
            m_observer.runStarted(m_run);
            for (launchTrials(); !m_flights.empty(); launchTrials()) {
                driveTrials();
            }
        } catch (const std::exception& error) {
            m_flights.clear();
            m_writer.endRun(RunState::Failed, error.what());
            throw;
        }
        m_writer.endRun(m_stopped ? RunState::Stopped : RunState::Finished, m_endReason);
        return m_run.id;
    }

private:
    struct Flight {
        Flight(TrialRecord started, const TrialContext& context, TrialOrder order)
            : record(std::move(started)), trial(context, std::move(order))
        {}

        TrialRecord record;
        ActiveTrial trial;
    };

    void launchTrials()
    {
        const SearchSettings& settings = m_context.config.search;
        while (!m_stopped && m_flights.size() < kTrialsAtOnce) {
            if (m_deadline && steadySeconds() >= *m_deadline) {
                m_endReason = fmt::format("max_search_time ({}) ran out", formatDuration(*settings.searchSeconds));
                return;
            }
            if (m_launched >= settings.taskLimit && m_launched < m_run.candidates) {
                m_endReason = fmt::format("task_limit ({}) was reached", settings.taskLimit);
                return;
            }
            const Suggestion suggestion = m_search->ask();
            m_writer.addSkips(suggestion.skips);
            m_observer.candidatesSkipped(suggestion.skips);
            if (!suggestion.strategy) {
                m_endReason = suggestion.reason;
                return;
            }
            launch(*suggestion.strategy, suggestion.reason);
        }
    }

    void launch(const Strategy& strategy, const std::string& reason)
    {
        const int number = ++m_launched;
        const TrialRecord record{.number = number,
                                 .strategy = strategy,
                                 .reason = reason,
                                 .folder = createFreshFolder(m_run.folder / concat("trial-", number)),
                                 .startedAt = unixSeconds()};
        m_writer.startTrial(record);
        m_observer.trialStarted(record);
        const TrialLimits& limits = m_context.config.limits;
        const double seconds = number == 1 ? limits.firstTrialSeconds.value_or(limits.seconds) : limits.seconds;
        m_flights.emplace_back(record, m_context, TrialOrder{strategy, record.folder, seconds, m_deadline});
    }

    void driveTrials()
    {
        std::vector<int> descriptors;
        for (Flight& flight : m_flights) {
            std::ranges::copy(flight.trial.descriptors(), std::back_inserter(descriptors));
        }
        waitForInput(descriptors, m_nextTickAt - steadySeconds());

        const bool ticks = steadySeconds() >= m_nextTickAt;
        if (ticks) {
            m_nextTickAt = steadySeconds() + kTickSeconds;
        }
        for (Flight& flight : m_flights) {
            flight.trial.advance();
            if (ticks || flight.trial.isFinished()) {
                recordNews(flight);
            }
            if (flight.trial.isFinished()) {
                finish(flight);
            }
        }
        const bool anyFinished =
            m_flights.remove_if([](const Flight& flight) { return flight.trial.isFinished(); }) > 0;
        if (ticks || anyFinished) {
            takeRequests();
        }
    }

    void recordNews(Flight& flight)
    {
        const TrialNews news = flight.trial.takeNews();
        if (news.commandLine) {
            flight.record.commandLine = *news.commandLine;
            m_writer.recordCommandLine(flight.record.number, *news.commandLine);
        }
        m_writer.addMeasurements(flight.record.number, news.readings, news.samples);
        m_observer.trialProgressed(flight.record, news);
    }

    void finish(Flight& flight)
    {
        TrialRecord& record = flight.record;
        record.result = flight.trial.result();
        record.finishedAt = unixSeconds();
        m_writer.finishTrial(record);
        const auto& metric = record.result.metric;
        m_search->tell({record.number, record.strategy, record.status(),
                        metric ? std::optional(metric->value) : std::nullopt, record.result.peakMemoryMib});
        m_observer.trialFinished(record);
    }

    void takeRequests()
    {
        if (m_observer.isInterrupted()) {
            stop("stopped by a signal to the runner");
        }
        for (const Request& request : pendingRequests(m_database, m_run.id)) {
            if (request.kind == RequestKind::Stop) {
                stop("stopped on request");
            }
            for (Flight& flight : m_flights) {
                if (request.kind == RequestKind::Skip && request.trial == flight.record.number) {
                    flight.trial.cancel("skipped on request");
                }
            }
            m_writer.acknowledgeRequest(request.id);
        }
    }

    void stop(const std::string& reason)
    {
        m_stopped = true;
        m_endReason = reason;
        for (Flight& flight : m_flights) {
            flight.trial.cancel(reason);
        }
    }

    Database& m_database;
    const TrialContext& m_context;
    RunObserver& m_observer;
    RunRecord m_run;
    RunWriter m_writer;
    std::unique_ptr<Search> m_search;
    std::list<Flight> m_flights;
    int m_launched = 0;
    std::optional<double> m_deadline;
    double m_nextTickAt = 0;
    bool m_stopped = false;
    std::string m_endReason;
};

} // namespace

int tune(Database& database, const PreparedRun& run, RunObserver& observer)
{
    return Tuner(database, run, observer).run();
}

} // namespace shardtune
