// How well the guided search chooses, on simulated clusters whose true step times are known.
//
//     choice_benchmark [SEEDS [WORD]]     only the rows whose name has WORD

#include "engine/base/error.h"
#include "engine/base/statistics.h"
#include "engine/base/text.h"
#include "engine/cost/interval.h"
#include "tests/support/cost_inputs.h"
#include "tests/support/simulated_search.h"

#include <fmt/format.h>

#include <cmath>

namespace shardtune::test {
namespace {

const std::vector<std::pair<std::string, std::string>> kJobs = {
    {"7B/8", "'nodes': 1, 'recompute_granularity': 'auto', 'framework': {'preset': 'megatron-lm', 'settings': []}, "
             "'model_cfg': {'preset': 'llama-2-7b', 'global_batch_size': 64}"},
    {"8B/16", ""},
    {"70B/128", "'nodes': 16, 'vpp_degree': [1, 2, 4], 'cp_degree': [1, 2], 'model_cfg': {'preset': 'llama-3-70b', "
                "'global_batch_size': 512}"},
    {"MoE/64", "'nodes': 8, 'ep_degree': 'auto', 'model_cfg': {'preset': 'mixtral-8x7b', 'global_batch_size': 256}"},
};

const std::vector<std::pair<std::string, SimulatedCluster>> kClusters = {
    {"settings", {.errorOfSetting = 0.02, .errorOfStrategy = 0.02}},
    {"parts", {.errorOfPart = 0.4, .errorOfStrategy = 0.01}},
    {"bad nodes", {.errorOfSetting = 0.02, .errorOfStrategy = 0.02, .shareOfBadLaunches = 0.1}},
    {"rough", {.errorOfSetting = 0.05, .errorOfPart = 0.4, .errorOfStrategy = 0.04, .shareSlowedDown = 0.1}},
};

void measure(const std::string& name, const SimulatedJob& job, const SimulatedCluster& cluster, int seeds)
{
    constexpr double kBadLoss = 0.03;
    std::vector<SimulatedOutcome> outcomes;
    std::vector<double> launches;
    for (int seed = 0; seed < seeds; ++seed) {
        launches.push_back(
            static_cast<double>(outcomes.emplace_back(simulateSearch(job, cluster, seed)).launches.size()));
    }
    const auto percent = [&](auto figureOf) {
        double sum = 0;
        for (const SimulatedOutcome& outcome : outcomes) {
            sum += std::invoke(figureOf, outcome);
        }
        return 100 * sum / seeds;
    };
    using Outcome = const SimulatedOutcome&;
    fmt::print(
        "{:<26}{:>9.1f}{:>8.1f}{:>7.2f}{:>6.0f}{:>7.0f}{:>7.1f}{:>10.2f}{:>10.2f}{:>8.0f}\n", name, median(launches),
        percent(&SimulatedOutcome::repeats) / 100, percent(&SimulatedOutcome::loss), percent(&SimulatedOutcome::isTie),
        percent([](Outcome o) { return o.loss > kBadLoss && !o.isTie; }), percent(&SimulatedOutcome::learnedNoise),
        percent(&SimulatedOutcome::flatteryOfBestMean), percent(&SimulatedOutcome::flatteryOfEstimate),
        percent([](Outcome o) { return std::abs(o.flatteryOfEstimate) <= kDeviationsOfInterval * o.statedError; }));
}

void measureChoices(int seeds, const std::string& word)
{
    fmt::print("Launches are medians. The rest are means, and after the repeats in percent. `wrong` is a loss over 3% "
               "with no tie shown. The best mean and the winner's estimate are flattered by the next two, and "
               "`covered` is how often the estimate's 90% interval holds.\n");
    fmt::print("{:<26}{:>9}{:>8}{:>7}{:>6}{:>7}{:>7}{:>10}{:>10}{:>8}\n", "job, errors, noise", "launches", "repeats",
               "loss", "tie", "wrong", "noise", "best mean", "estimate", "covered");
    for (const auto& [jobName, patch] : kJobs) {
        std::optional<SimulatedJob> job;
        for (auto [clusterName, cluster] : kClusters) {
            for (const int noisePercent : {0, 2, 5}) {
                const std::string name = concat(jobName, ' ', clusterName, ' ', noisePercent, '%');
                if (contains(name, word)) {
                    cluster.launchNoise = noisePercent / 100.0;
                    measure(name, job ? *job : job.emplace(llamaConfig(patch)), cluster, seeds);
                }
            }
        }
    }
}

} // namespace
} // namespace shardtune::test

int main(int count, char** arguments)
try {
    shardtune::test::measureChoices(count > 1 ? std::max(1, std::stoi(arguments[1])) : 100,
                                    count > 2 ? arguments[2] : "");
} catch (const std::exception& error) {
    return shardtune::reportFailure(error);
}
