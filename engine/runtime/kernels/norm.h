#pragma once

#include "engine/runtime/kernels/numbers.h"

// LayerNorm and RMSNorm, and the sums over tokens that give the gradients of gains and biases.
namespace shardtune::kernels {

struct RowStatistics {
    float mean;
    float inverseDeviation;
};

/// RMSNorm is LayerNorm with the mean taken as 0.
template <typename Team>
SHARDTUNE_ANYWHERE RowStatistics statisticsOf(Team team, Operand x, Index at, int columns, bool centred)
{
    constexpr float kEpsilon = 1e-5F;
    const float mean = centred ? team.sum(columns, [&](int c) { return team.load(x, at + c); }) / columns : 0;
    const float squares =
        team.sum(columns, [&](int c) { return (team.load(x, at + c) - mean) * (team.load(x, at + c) - mean); });
    return {mean, 1 / sqrtf(squares / columns + kEpsilon)};
}

struct Norm {
    Operand x, gain, bias, out;
    int columns;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index row, Team team) const
    {
        const Index at = row * columns;
        const RowStatistics statistics = statisticsOf(team, x, at, columns, bias.exists());
        const auto scaled = [&](int c) {
            return (team.load(x, at + c) - statistics.mean) * statistics.inverseDeviation * team.load(gain, c);
        };
        if (bias.exists()) {
            team.forEach(columns, [&](int c) { team.store(out, at + c, scaled(c) + team.load(bias, c)); });
        } else {
            team.forEach(columns, [&](int c) { team.store(out, at + c, scaled(c)); });
        }
    }
};

// A sum over rows takes two kernels. In the first, each of `shares` tasks sums every so-manyth row into its own
// row of `partials`. The second adds those up. That needs no atomics, and gives the same result every time.

/// dx, and the partial sums of the gain's gradient.
struct NormGrad {
    Operand dy, x, gain, dx;
    float* partials;
    Index rows, shares;
    int columns;
    bool centred;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index share, Team team) const
    {
        float* sums = partials + share * columns;
        team.forEach(columns, [&](int c) { sums[c] = 0; });
        for (Index row = share; row < rows; row += shares) {
            const Index at = row * columns;
            const RowStatistics statistics = statisticsOf(team, x, at, columns, centred);
            const auto normed = [&](int c) {
                return (team.load(x, at + c) - statistics.mean) * statistics.inverseDeviation;
            };
            const auto gained = [&](int c) { return team.load(dy, at + c) * team.load(gain, c); };
            const float alongOnes = centred ? team.sum(columns, gained) / columns : 0;
            const float alongNormed = team.sum(columns, [&](int c) { return gained(c) * normed(c); }) / columns;
            team.forEach(columns, [&](int c) {
                sums[c] += team.load(dy, at + c) * normed(c);
                team.store(dx, at + c, (gained(c) - alongOnes - normed(c) * alongNormed) * statistics.inverseDeviation);
            });
        }
    }
};

struct PartialColumnSums {
    Operand x;
    float* partials;
    Index rows, shares;
    int columns;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index share, Team team) const
    {
        float* sums = partials + share * columns;
        team.forEach(columns, [&](int c) { sums[c] = 0; });
        for (Index row = share; row < rows; row += shares) {
            team.forEach(columns, [&](int c) { sums[c] += team.load(x, row * columns + c); });
        }
    }
};

/// A task for each kColumnsPerTask columns.
struct AddPartialSums {
    static constexpr int kColumnsPerTask = 32;

    const float* partials;
    Operand total;
    Index shares;
    int columns;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index task, Team team) const
    {
        const int first = static_cast<int>(task) * kColumnsPerTask;
        team.forEach(smaller(kColumnsPerTask, columns - first), [&](int c) {
            float sum = team.load(total, first + c);
            for (Index share = 0; share < shares; ++share) {
                sum += partials[share * columns + first + c];
            }
            team.store(total, first + c, sum);
        });
    }
};

} // namespace shardtune::kernels
