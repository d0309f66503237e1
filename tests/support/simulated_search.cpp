#include "tests/support/simulated_search.h"

#include "engine/search/ranked_candidates.h"
#include "engine/search/space/space.h"
#include "engine/search/strategy_estimate.h"

#include <cmath>
#include <map>
#include <numeric>

namespace shardtune::test {
namespace {

double drawSlowdown(double chance, std::mt19937& random)
{
    return std::bernoulli_distribution(chance)(random) ? std::uniform_real_distribution(1.1, 2.5)(random) : 1;
}

/// Infinite for a candidate that does not fit.
std::vector<double> trueSecondsOf(const SimulatedJob& job, const SimulatedCluster& cluster, std::mt19937& random)
{
    const auto draw = [&](double deviation) { return std::exp(deviation * std::normal_distribution()(random)); };
    TimeParts partFactors;
    std::ranges::generate(partFactors.figures, [&] { return draw(cluster.errorOfPart); });
    std::map<std::pair<DimensionId, int>, double> settingFactors;
    const std::vector<const Dimension*> varied = dimensionsVariedIn(job.candidates);

    std::vector<double> truth;
    for (std::size_t index = 0; index < job.candidates.size(); ++index) {
        const Strategy& strategy = job.candidates[index];
        const Estimate& estimate = job.estimates[index];
        double seconds = dotProduct(estimate.time.figures, partFactors.figures) * draw(cluster.errorOfStrategy);
        for (const Dimension* dimension : varied) {
            const std::pair setting(dimension->id, dimension->get(strategy));
            if (!settingFactors.contains(setting)) {
                settingFactors[setting] = draw(cluster.errorOfSetting);
            }
            seconds *= settingFactors[setting];
        }
        seconds *= drawSlowdown(cluster.shareSlowedDown, random);
        seconds *= cluster.factorOf ? cluster.factorOf(strategy) : 1;
        truth.push_back(estimate.memory.total() <= job.settings.usableBytes.value_or(INFINITY) ? seconds : INFINITY);
    }
    return truth;
}

} // namespace

SimulatedJob::SimulatedJob(const Config& config) : candidates(buildSpace(config).candidates)
{
    CostModel model(costInputsOf(config));
    estimates = model.estimate(candidates);
    settings = acquisitionSettingsOf(config, model);
}

SimulatedOutcome simulateSearch(const SimulatedJob& job, const SimulatedCluster& cluster, unsigned seed)
{
    constexpr std::size_t kTaskLimit = 100;
    constexpr double kStepError = 0.0025;
    std::mt19937 random(seed);
    const std::vector<double> truth = trueSecondsOf(job, cluster, random);
    Acquisition acquisition(job.candidates, job.estimates, job.settings);
    SimulatedOutcome outcome;
    std::map<std::size_t, std::vector<double>> results;
    for (auto next = acquisition.propose();
         next && acquisition.isWorthATrial(*next) && outcome.launches.size() < kTaskLimit;
         next = acquisition.propose()) {
        const std::size_t candidate = outcome.launches.emplace_back(next->candidate);
        outcome.repeats += next->launches > 0 ? 1 : 0;
        if (std::isinf(truth[candidate])) {
            acquisition.learn(candidate, {TrialStatus::Oom});
            continue;
        }
        const double luck = std::hypot(cluster.launchNoise, kStepError) * std::normal_distribution()(random);
        const double seconds = truth[candidate] * std::exp(luck) * drawSlowdown(cluster.shareOfBadLaunches, random);
        results[candidate].push_back(seconds);
        acquisition.learn(candidate, {.seconds = seconds,
                                      .error = kStepError,
                                      .readingBytes = job.estimates[candidate].memory.total(),
                                      .durationSeconds = 60 + 20 * seconds});
    }

    const std::vector<Prospect> contenders = acquisition.standings();
    const Prospect& winner = contenders.at(0);
    outcome.loss = truth[winner.candidate] / std::ranges::min(truth) - 1;
    outcome.isTie = std::any_of(contenders.begin() + 1, contenders.end(),
                                [](const Prospect& rival) { return rival.winChance >= kChanceOfATie; });
    outcome.flatteryOfEstimate = std::log(truth[winner.candidate] / winner.seconds);
    outcome.statedError = winner.error;
    outcome.learnedNoise = acquisition.speed().launchNoise();
    double bestMean = INFINITY;
    for (const auto& [candidate, seconds] : results) {
        const double mean = std::reduce(seconds.begin(), seconds.end()) / static_cast<double>(seconds.size());
        if (mean < bestMean) {
            bestMean = mean;
            outcome.flatteryOfBestMean = std::log(truth[candidate] / mean);
        }
    }
    return outcome;
}

} // namespace shardtune::test
