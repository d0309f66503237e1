#include "engine/tuner/tuner.h"

#include "engine/core/files.h"
#include "engine/core/text.h"
#include "engine/core/units.h"
#include "engine/paddle/projection.h"
#include "engine/search/forecaster.h"
#include "engine/store/queries.h"
#include "engine/store/requests.h"
#include "engine/store/run_writer.h"
#include "engine/tuner/earlier_results.h"
#include "engine/tuner/failure_streak.h"
#include "engine/tuner/memory_tool.h"
#include "engine/tuner/queue_wait.h"
#include "engine/tuner/retries.h"
#include "engine/tuner/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace shardtune {
namespace {

/// How often measurements are stored and requests are looked for.
constexpr double kTickSeconds = 0.1;
/// With this many descriptors to watch, messages are taken in batches rather than as each arrives.
constexpr std::size_t kManyNodes = 16;

struct Deadline {
    /// On the steady clock.
    double time = 0;
    std::string reason;
};

/// The search holds all its GPUs throughout, so GPU-hours are a span of time too.
std::optional<Deadline> deadlineOf(const Config& config, int trialsAtOnce)
{
    const SearchSettings& search = config.search;
    std::optional<Deadline> deadline;
    if (search.searchSeconds) {
        deadline = {steadySeconds() + *search.searchSeconds,
                    fmt::format("max_search_time ({}) ran out", formatDuration(*search.searchSeconds))};
    }
    if (search.gpuHours) {
        const double time = steadySeconds() + *search.gpuHours * 3600 / config.cluster.gpus() / trialsAtOnce;
        if (!deadline || time < deadline->time) {
            deadline = {time, fmt::format("max_gpu_hours ({}) ran out", *search.gpuHours)};
        }
    }
    return deadline;
}

Observation observationOf(const TrialRecord& trial)
{
    const auto& metric = trial.result.metric;
    return {trial.number,
            trial.strategy,
            trial.status(),
            metric ? std::optional(metric->value) : std::nullopt,
            trial.result.peakMemoryMib,
            metric ? metric->relativeError() : 0};
}

Knowledge knowledgeFor(Database& database, const PreparedRun& run)
{
    const SearchSettings& search = run.context.config.search;
    Knowledge knowledge{surveyForRun(database, run.context, *run.hardware)};
    // A resumed search is told those results one by one, and must not count them twice.
    if (search.algorithm == Algorithm::Guided && search.usesEarlierRuns && run.earlierResults.empty()) {
        std::ranges::transform(loadTrialsLike(database, run.record), std::back_inserter(knowledge.earlier),
                               observationOf);
    }
    return knowledge;
}

class Tuner {
public:
    /// Creates the run, unless it was stored while it waited for its nodes.
    Tuner(Database& database, const PreparedRun& run, const Knowledge& knowledge, RunObserver& observer)
        : m_database(database),
          m_context(run.context),
          m_observer(observer),
          m_search(makeSearch(run.context.config, run.candidates, knowledge)),
          m_forecaster(run.context.config, knowledge.survey),
          m_isNew(run.record.id == 0),
          m_run(m_isNew ? createRun(database, run.record) : run.record),
          m_writer(database, m_run.id),
          m_deadline(deadlineOf(run.context.config, run.context.nodes->trialsAtOnce())),
          m_earlierResults(run.earlierResults),
          m_trialFolder(run.trialFolder),
          m_failures(run.context.config.search.giveUpAfter)
    {}

    int run()
    {
        try {
            if (m_isNew) {
                m_observer.runStarted(m_run);
            }
            for (launchTrials(); !m_flights.empty() || (m_isPaused && !m_endedAs); launchTrials()) {
                driveTrials();
            }
        } catch (const std::exception& error) {
            m_flights.clear();
            m_writer.endRun(RunState::Failed, error.what());
            throw;
        }
        m_writer.endRun(m_endedAs.value_or(RunState::Finished), m_endReason);
        return m_run.id;
    }

private:
    struct Flight {
        Flight(TrialRecord started, const TrialContext& context, TrialOrder order)
            : record(std::move(started)), trial(context, std::move(order))
        {}

        TrialRecord record;
        ActiveTrial trial;
        /// Those that the tuner has, and not the trial.
        Figures figures;
    };

    void launchTrials()
    {
        const SearchSettings& settings = m_context.config.search;
        // Only a result changes what the search has to say.
        if (m_isPaused || !std::exchange(m_hasNews, false)) {
            return;
        }
        if (!m_endedAs && m_flights.empty() && !m_context.nodes->hasFreePlace()) {
            end(RunState::Failed, "the nodes keep failing: " + m_lastLoss);
        }
        while (!m_endedAs && !m_isPaused && m_context.nodes->hasFreePlace()) {
            if (m_deadline && steadySeconds() >= m_deadline->time) {
                m_endReason = m_deadline->reason;
                return;
            }
            if (const auto retry = m_retries.takeNext()) {
                launch(*retry);
                continue;
            }
            if (m_reachedLimit) {
                return;
            }
            const Suggestion suggestion = m_search->ask();
            // A search that has come to its own end says so, even if that is at the limit.
            if (suggestion.strategy && m_trials - m_lostTrials >= settings.taskLimit) {
                m_reachedLimit = true;
                m_endReason = fmt::format("task_limit ({}) was reached", settings.taskLimit);
                return;
            }
            m_writer.addSkips(suggestion.skips);
            m_observer.candidatesSkipped(suggestion.skips);
            if (!suggestion.strategy) {
                m_endReason = suggestion.reason;
                return;
            }
            if (!takeEarlierResult(*suggestion.strategy)) {
                launchIfItFits(suggestion);
            }
        }
    }

    /// Asks the memory tool first, if the config has one.
    void launchIfItFits(const Suggestion& suggestion)
    {
        const Strategy& strategy = *suggestion.strategy;
        const SearchSettings& settings = m_context.config.search;
        if (settings.memoryTool.empty()) {
            launch(suggestion);
            return;
        }
        const std::optional<double> estimateMib =
            askMemoryTool(m_context, strategy, m_run.folder / "memory-tool", [this] {
                takeRequests();
                for (Flight& flight : m_flights) {
                    flight.trial.advance();
                }
                return m_endedAs.has_value();
            });
        if (!estimateMib) {
            return;
        }
        if (estimateMib <= settings.memoryCapMib) {
            launch(suggestion).figures.emplace_back("estimated_memory_usage", *estimateMib);
            return;
        }
        const std::array skips = {
            Skip{strategy, "memory_estimation_tool", 0,
                 fmt::format("the memory tool expects {}, above max_mem_usage", formatMemory(*estimateMib))}};
        m_writer.addSkips(skips);
        m_observer.candidatesSkipped(skips);
        m_search->tell({.trial = m_trials, .strategy = strategy, .status = TrialStatus::Cancelled});
    }

    bool takeEarlierResult(const Strategy& strategy)
    {
        const auto earlier = std::ranges::find_if(
            m_earlierResults, [&](const TrialRecord& trial) { return standsFor(trial.strategy, strategy); });
        if (earlier == m_earlierResults.end()) {
            return false;
        }
        TrialRecord record = std::move(*earlier);
        m_earlierResults.erase(earlier);
        record.number = ++m_trials;
        record.strategy = strategy;
        record.folder = record.folder.empty() ? m_run.folder : record.folder;
        record.finishedAt = record.startedAt = unixSeconds();
        m_writer.startTrial(record);
        m_writer.recordCommandLine(record.number, record.commandLine);
        m_observer.trialStarted(record);
        conclude(record);
        return true;
    }

    Flight& launch(const Suggestion& suggestion)
    {
        const Strategy& strategy = *suggestion.strategy;
        const int number = ++m_trials;
        const std::filesystem::path folder =
            m_trialFolder.empty() ? m_run.folder / concat("trial-", number) : m_trialFolder;
        const TrialRecord record{.number = number,
                                 .strategy = strategy,
                                 .reason = suggestion.reason,
                                 .forecast =
                                     suggestion.forecast ? suggestion.forecast : m_forecaster.forecastOf(strategy),
                                 .folder = createFreshFolder(folder),
                                 .startedAt = unixSeconds()};
        m_writer.startTrial(record);
        m_observer.trialStarted(record);
        const TrialLimits& limits = m_context.config.limits;
        const bool isFirst = !std::exchange(m_hasLaunched, true);
        const double seconds = isFirst ? limits.firstTrialSeconds.value_or(limits.seconds) : limits.seconds;
        const auto deadline = m_deadline ? std::optional(m_deadline->time) : std::nullopt;
        return m_flights.emplace_back(record, m_context, TrialOrder{strategy, record.folder, seconds, deadline});
    }

    void driveTrials()
    {
        std::vector<int> descriptors;
        for (Flight& flight : m_flights) {
            std::ranges::copy(flight.trial.descriptors(), std::back_inserter(descriptors));
        }
        if (descriptors.size() > kManyNodes) {
            waitForInput({}, kTickSeconds / 4);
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

    void noteWaiting(const std::string& note) { m_writer.noteWaiting(m_isPaused ? kPausedNote : note); }

    void recordNews(Flight& flight)
    {
        const TrialNews news = flight.trial.takeNews();
        if (news.queueNote) {
            noteWaiting(*news.queueNote);
            m_observer.noted(*news.queueNote);
        }
        if (news.queuedSeconds) {
            flight.figures.emplace_back("queued_s", *news.queuedSeconds);
            flight.record.startedAt += *news.queuedSeconds;
            m_writer.restartClock(flight.record);
            noteWaiting("");
        }
        if (news.commandLine) {
            flight.record.commandLine = *news.commandLine;
            m_writer.recordCommandLine(flight.record.number, *news.commandLine);
        }
        m_writer.addMeasurements(flight.record.number, news.readings, news.samples);
        m_observer.trialProgressed(flight.record, news);
        if (const auto metric = news.readings.empty() ? std::nullopt : flight.trial.interimMetric()) {
            if (const auto end =
                    m_search->judge({flight.record.strategy, metric->value, metric->relativeError(), metric->count})) {
                flight.trial.endEarly(*end);
            }
        }
    }

    void finish(Flight& flight)
    {
        TrialRecord& record = flight.record;
        record.result = flight.trial.result();
        addProjection(record.result, m_context.config, record.strategy);
        std::ranges::copy(flight.figures, std::back_inserter(record.result.figures));
        record.finishedAt = unixSeconds();
        m_hasNews = true;
        if (record.status() == TrialStatus::Interrupted && retry(record)) {
            return;
        }
        const Observation observation = observationOf(record);
        if (record.forecast && (observation.metric || observation.status == TrialStatus::Oom) &&
            !std::exchange(m_hasResult, true)) {
            record.surprise = m_forecaster.surpriseOf(*record.forecast, observation.metric, observation.peakMemoryMib);
        }
        conclude(record);
        if (const auto reason = m_failures.add(record.result.verdict); reason && !m_endedAs) {
            end(RunState::Failed, *reason);
        }
    }

    /// False, with the trial marked as failed, once its strategy has had its retries.
    bool retry(TrialRecord& record)
    {
        m_lastLoss = record.result.verdict.cause;
        if (!m_retries.add(record.strategy, record.number)) {
            record.result.verdict.status = TrialStatus::Error;
            return false;
        }
        ++m_lostTrials;
        m_writer.finishTrial(record);
        m_observer.trialFinished(record);
        return true;
    }

    void conclude(const TrialRecord& record)
    {
        m_writer.finishTrial(record);
        m_search->tell(observationOf(record));
        m_observer.trialFinished(record);
    }

    void takeRequests()
    {
        if (m_observer.isInterrupted()) {
            end(RunState::Stopped, "stopped by a signal to the runner");
        }
        for (const Request& request : pendingRequests(m_database, m_run.id)) {
            if (request.kind == RequestKind::Stop) {
                end(RunState::Stopped, "stopped on request");
            }
            if (request.kind == RequestKind::Pause || request.kind == RequestKind::GoOn) {
                m_isPaused = request.kind == RequestKind::Pause;
                m_hasNews = true;
                noteWaiting("");
            }
            for (Flight& flight : m_flights) {
                if (request.kind == RequestKind::Skip && request.trial == flight.record.number) {
                    flight.trial.cancel("skipped on request");
                }
            }
            m_writer.acknowledgeRequest(request.id);
        }
    }

    void end(RunState state, const std::string& reason)
    {
        m_endedAs = state;
        m_endReason = reason;
        for (Flight& flight : m_flights) {
            flight.trial.cancel(reason);
        }
    }

    Database& m_database;
    const TrialContext& m_context;
    RunObserver& m_observer;
    std::unique_ptr<Search> m_search;
    Forecaster m_forecaster;
    bool m_isNew;
    RunRecord m_run;
    RunWriter m_writer;
    std::list<Flight> m_flights;
    int m_trials = 0;
    bool m_hasLaunched = false;
    bool m_hasResult = false;
    std::optional<Deadline> m_deadline;
    double m_nextTickAt = 0;
    std::vector<TrialRecord> m_earlierResults;
    std::filesystem::path m_trialFolder;
    FailureStreak m_failures;
    Retries m_retries;
    int m_lostTrials = 0;
    std::string m_lastLoss;
    bool m_hasNews = true;
    bool m_reachedLimit = false;
    bool m_isPaused = false;

    /// Set once the run is cut short.
    std::optional<RunState> m_endedAs;
    std::string m_endReason;
};

} // namespace

int tune(Database& database, PreparedRun run, RunObserver& observer)
{
    const bool queues = !run.hardware;
    if (queues && !awaitNodes(database, run, observer)) {
        return run.record.id;
    }
    try {
        const int number = Tuner(database, run, knowledgeFor(database, run), observer).run();
        run.context.nodes->release();
        return number;
    } catch (const std::exception& error) {
        if (queues) {
            RunWriter(database, run.record.id).endRun(RunState::Failed, error.what());
        }
        throw;
    }
}

} // namespace shardtune
