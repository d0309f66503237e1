#include "engine/search/loss_check.h"

#include "engine/core/statistics.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <unordered_set>

namespace shardtune {
namespace {

/// Another seed or order of the data moves an early loss by a few percent.
constexpr double kFarOff = 0.15;
constexpr std::size_t kFewestCommonSteps = 3;

/// What turns a strategy's logged loss into the mean over the batch. Scripts often log it after dividing by the
/// accumulation steps, or summed over those steps or over the data-parallel ranks.
using Scaling = double (*)(const Strategy&);
constexpr std::array<Scaling, 4> kScalings = {
    [](const Strategy&) { return 1.0; },
    [](const Strategy& s) { return 1.0 / s.dp / s.sharding / s.microBatch; },
    [](const Strategy& s) { return 1.0 * s.dp * s.sharding * s.microBatch; },
    [](const Strategy& s) { return 1.0 / s.dp / s.sharding; },
};

double lossAtEnd(const LossCurve& curve)
{
    return std::ranges::min(std::span(curve).last(kFewestCommonSteps), {}, &LossPoint::loss).loss;
}

/// A loss that rose or collapsed to nothing is no measure for others, however many strategies share it.
bool looksHealthy(const LossCurve& curve)
{
    const double start = std::ranges::max(std::span(curve).first(kFewestCommonSteps), {}, &LossPoint::loss).loss;
    return lossAtEnd(curve) != 0 && lossAtEnd(curve) <= start + kFarOff * std::abs(start);
}

/// Those whose losses make the reference: the user's own strategy, or else the first launch of every healthy one.
std::vector<const Observation*> votersAmong(std::span<const Observation* const> trials)
{
    std::vector<const Observation*> voters;
    std::unordered_set<Strategy, StrategyHash> seen;
    for (const Observation* trial : trials) {
        if (!looksHealthy(trial->losses)) {
            continue;
        }
        if (trial->isBaseline) {
            return {trial};
        }
        if (seen.insert(trial->strategy).second) {
            voters.push_back(trial);
        }
    }
    return voters.empty() ? std::vector(trials.begin(), trials.end()) : voters;
}

/// At each step, the voters' median. Of two middle ones the lower counts, since a fault rarely lowers a loss.
std::map<std::int64_t, double> referenceOf(std::span<const Observation* const> voters, Scaling scaling)
{
    std::map<std::int64_t, std::vector<double>> byStep;
    for (const Observation* voter : voters) {
        for (const auto& [step, loss] : voter->losses) {
            byStep[step].push_back(loss * scaling(voter->strategy));
        }
    }
    std::map<std::int64_t, double> reference;
    for (auto& [step, losses] : byStep) {
        const auto middle = losses.begin() + (std::ssize(losses) - 1) / 2;
        std::ranges::nth_element(losses, middle);
        reference[step] = *middle;
    }
    return reference;
}

/// The standard deviation of a series about its trend, from the changes between neighbours.
double scatterOf(std::span<const double> series)
{
    std::vector<double> changes;
    for (std::size_t index = 1; index < series.size(); ++index) {
        changes.push_back(series[index] - series[index - 1]);
    }
    return robustSpread(changes) / std::numbers::sqrt2;
}

/// How a trial's loss lies to the reference, at the steps that both have.
struct Departure {
    bool startsFarOff = false;
    bool endsFarOff = false;
    LossPoint last;
    double expected = 0;
};

Departure departureOf(const Observation& trial, const std::map<std::int64_t, double>& reference, double scale)
{
    // Near zero, a large ratio is no large difference.
    const double floor = std::abs(reference.begin()->second) / 4;
    Departure departure;
    std::vector<double> gaps;
    std::vector<double> levels;
    for (const LossPoint& point : trial.losses) {
        const auto other = reference.find(point.step);
        const double size = other != reference.end() ? std::max(floor, std::abs(other->second)) : 0;
        if (size > 0) {
            departure.last = point;
            departure.expected = other->second / scale;
            // Like logarithms, so that a loss which runs away does not pass for a noisy one.
            gaps.push_back(std::asinh((point.loss * scale - other->second) / size));
            levels.push_back(std::log(std::max({std::abs(point.loss * scale), floor, size / 100})));
        }
    }
    if (gaps.size() < kFewestCommonSteps) {
        return {};
    }
    // The loss of a rank's own samples scatters widely, and other strategies give that rank other samples.
    constexpr double kStandardErrors = 5;
    const std::size_t quarter = std::max(kFewestCommonSteps, gaps.size() / 4);
    const double error = std::max(scatterOf(gaps), scatterOf(levels)) / std::sqrt(quarter);
    const double limit = std::max(kFarOff, kStandardErrors * error);
    departure.startsFarOff = std::abs(median(std::span(gaps).first(kFewestCommonSteps))) > limit;
    departure.endsFarOff = std::abs(median(std::span(gaps).last(quarter))) > limit;
    return departure;
}

struct Comparison {
    std::vector<RuledOut> farOff;
    int startFarOff = 0;
};

Comparison compareUnder(Scaling scaling, std::span<const Observation* const> trials,
                        std::span<const Observation* const> voters)
{
    const auto reference = referenceOf(voters, scaling);
    Comparison comparison;
    for (const Observation* trial : trials) {
        const Departure departure = departureOf(*trial, reference, scaling(trial->strategy));
        comparison.startFarOff += departure.startsFarOff ? 1 : 0;
        if (departure.endsFarOff) {
            comparison.farOff.push_back(
                {trial->strategy, trial->trial,
                 fmt::format("its loss at step {} is {:.4g}, where {:.4g} is expected from {}", departure.last.step,
                             departure.last.loss, departure.expected,
                             voters.front()->isBaseline ? "your baseline" : "the other strategies")});
        }
    }
    return comparison;
}

} // namespace

LossCheck compareLosses(std::span<const Observation> trials)
{
    std::vector<const Observation*> compared;
    for (const Observation& trial : trials) {
        if (trial.metric && trial.losses.size() >= kFewestCommonSteps) {
            compared.push_back(&trial);
        }
    }
    if (compared.size() < 2) {
        return {};
    }
    const std::vector<const Observation*> voters = votersAmong(compared);
    Comparison comparison = compareUnder(kScalings.front(), compared, voters);
    if (comparison.farOff.empty()) {
        return {};
    }
    // A way of logging shows from the first steps on, before any training can have gone astray.
    for (const Scaling scaling : std::span(kScalings).subspan(1)) {
        if (Comparison scaled = compareUnder(scaling, compared, voters); scaled.startFarOff < comparison.startFarOff) {
            comparison = std::move(scaled);
        }
    }
    LossCheck check{std::move(comparison.farOff)};
    const auto dissenters = std::ranges::count_if(voters, [&](const Observation* voter) {
        return std::ranges::count(check.farOff, voter->strategy, &RuledOut::strategy) > 0;
    });
    if (2 * dissenters >= std::ssize(voters)) {
        check.doubt = "the strategies' losses disagree with no majority, and the lower is taken to be right";
    } else if (check.farOff.empty() && compared.size() == 2) {
        check.doubt = "the two losses differ, although by just what accumulation or a sum over ranks would explain";
    }
    return check;
}

} // namespace shardtune
