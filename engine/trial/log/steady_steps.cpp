#include "engine/trial/log/steady_steps.h"

#include "engine/core/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace shardtune {
namespace {

/// Steps whose time changes by less than this over the whole trial have settled.
constexpr double kLeastDrift = 0.05;

double meanOf(std::span<const double> values)
{
    return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

/// Even where they look like the rest, the first fifth of the steps is left out: at least 1, and at most 20.
std::size_t leastWarmUpOf(std::size_t steps)
{
    return std::min(steps - 1, std::clamp<std::size_t>(steps / 5, 1, 20));
}

/// How many steps at the start lie above, and how many below, the level at which the trial ends.
struct Lead {
    std::size_t above = 0;
    std::size_t below = 0;
};

/// A cumulative sum (CUSUM) finds where each lead ends. It grows only while three in four steps are off to its side,
/// so stalls between ordinary steps do not lengthen it.
Lead leadOf(std::span<const double> values)
{
    constexpr int kAgainst = -3;
    constexpr std::size_t kFewestLeft = 3;
    const std::size_t count = values.size();
    const double level = median(values.last(std::min(count - count / 3, std::max<std::size_t>(5, count / 5))));
    std::vector<double> changes = {0};
    for (std::size_t index = 1; index < count; ++index) {
        changes.push_back(std::abs(values[index] - values[index - 1]));
    }
    // Twice the usual change from step to step, within 2% to 10% of the level.
    const double tolerance = std::clamp(2 * median(changes), 0.02 * std::abs(level), 0.1 * std::abs(level));
    const auto lengthOf = [&](double side) {
        // The first step is warm-up, whichever side it is on.
        std::size_t length = 0;
        std::int64_t sum = 0;
        std::int64_t highest = 0;
        for (std::size_t index = 1; index + kFewestLeft < count; ++index) {
            sum += side * (values[index] - level) > tolerance ? 1 : kAgainst;
            length = sum > highest ? index + 1 : length;
            highest = std::max(highest, sum);
        }
        return length;
    };
    return {lengthOf(1), lengthOf(-1)};
}

/// Steps in a row that are far slower than the usual one.
struct Stall {
    std::size_t begin = 0;
    std::size_t end = 0;
    /// The time that they lose.
    double loss = 0;
};

std::vector<Stall> stallsIn(std::span<const double> times, std::size_t from)
{
    const double usual = median(times.subspan(from));
    const double limit = usual + std::max(0.2 * usual, 4 * robustSpread(times.subspan(from)));
    std::vector<Stall> stalls;
    for (std::size_t index = from; index < times.size(); ++index) {
        if (times[index] <= limit) {
            continue;
        }
        if (stalls.empty() || stalls.back().end != index) {
            stalls.push_back({index});
        }
        stalls.back().end = index + 1;
        stalls.back().loss += times[index] - usual;
    }
    return stalls;
}

/// Takes out a short stall that is the only one or dwarfs the others, such as the saving of a checkpoint.
std::optional<Stall> takeLonePause(std::vector<Stall>& stalls)
{
    constexpr std::size_t kLongestPause = 3;
    constexpr double kDwarfs = 3;
    const auto worst = std::ranges::max_element(stalls, {}, &Stall::loss);
    if (worst == stalls.end() || worst->end - worst->begin > kLongestPause ||
        std::ranges::count_if(stalls, [&](const Stall& other) { return kDwarfs * other.loss >= worst->loss; }) > 1) {
        return std::nullopt;
    }
    const Stall pause = *worst;
    stalls.erase(worst);
    return pause;
}

/// Where the steady steps start, given that stalls recur after `warmUp`.
std::size_t startAmong(std::span<const Stall> stalls, std::size_t warmUp, std::size_t count)
{
    std::size_t shortestGap = count;
    std::size_t longestGap = 0;
    for (std::size_t index = 1; index < stalls.size(); ++index) {
        shortestGap = std::min(shortestGap, stalls[index].begin - stalls[index - 1].begin);
        longestGap = std::max(longestGap, stalls[index].begin - stalls[index - 1].begin);
    }
    // Stalls that cease, such as those of compiling for new shapes, are warm-up.
    if (const std::size_t calm = count - stalls.back().end; 2 * calm >= count && calm > 2 * longestGap) {
        return std::max(warmUp, stalls.back().end);
    }
    // Over whole periods, regular stalls get just the weight that they have in a long training.
    const bool isRegular = shortestGap == longestGap && count - warmUp >= longestGap;
    return isRegular ? warmUp + (count - warmUp) % longestGap : warmUp;
}

/// The relative change for each step, by least squares. 0 if the noise explains it.
double trendOf(std::span<const double> times)
{
    constexpr std::size_t kFewestToTell = 5;
    constexpr double kStandardErrors = 4;
    if (times.size() < kFewestToTell) {
        return 0;
    }
    const auto count = static_cast<double>(times.size());
    const double mean = meanOf(times);
    double products = 0;
    double squares = 0;
    for (std::size_t index = 0; index < times.size(); ++index) {
        const double deviation = times[index] / mean - 1;
        products += (static_cast<double>(index) - (count - 1) / 2) * deviation;
        squares += deviation * deviation;
    }
    const double indexSquares = count * (count * count - 1) / 12;
    const double slope = products / indexSquares;
    const double error = std::sqrt(std::max(0.0, squares - slope * products) / (count - 2) / indexSquares);
    return std::abs(slope) > kStandardErrors * error ? slope : 0;
}

} // namespace

std::size_t countWarmUp(std::span<const double> readings)
{
    const Lead lead = leadOf(readings);
    return std::max({leastWarmUpOf(readings.size()), lead.above, lead.below});
}

SteadySteps findSteadySteps(std::span<const double> times)
{
    const std::size_t count = times.size();
    const Lead lead = leadOf(times);
    // A level counts as settled once it has held for a third of the trial. A late slowdown may yet turn out to be a
    // long stall, so it is averaged over that third.
    const std::size_t lastThird = count - (count + 2) / 3;
    const std::size_t levelStart = std::max(lead.above, std::min(lead.below, lastThird));
    SteadySteps steady{.warmUp = std::max(levelStart, leastWarmUpOf(count))};

    std::vector<Stall> stalls = stallsIn(times, std::min(count - 1, std::max<std::size_t>(1, levelStart)));
    const auto pause = takeLonePause(stalls);
    if (stalls.size() > 1) {
        steady.warmUp = startAmong(stalls, steady.warmUp, count);
    }
    for (std::size_t index = steady.warmUp; index < count; ++index) {
        if (!pause || index < pause->begin || index >= pause->end) {
            steady.times.push_back(times[index]);
        }
    }
    if (steady.times.empty()) {
        steady.times.push_back(times.back());
    }

    steady.drift = trendOf(steady.times) * static_cast<double>(count);
    if (const std::size_t change = std::max(lead.above, lead.below); change > lastThird) {
        const double shift = median(times.subspan(change)) / median(times.subspan(change / 2, change - change / 2)) - 1;
        steady.drift = std::abs(shift) > std::abs(steady.drift) ? shift : steady.drift;
    }
    steady.drift = std::abs(steady.drift) > kLeastDrift ? steady.drift : 0;
    return steady;
}

} // namespace shardtune
