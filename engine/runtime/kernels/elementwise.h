#pragma once

#include "engine/runtime/kernels/numbers.h"

// Kernels in which each result depends on one or two elements.
namespace shardtune::kernels {

struct Fill {
    Operand out;
    Index elements;
    float value;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index block, Team team) const
    {
        forEachInBlock(team, block, elements, [&](Index i) { team.store(out, i, value); });
    }
};

/// out = a + scale * b, or just a.
struct Combine {
    Operand a, b, out;
    Index elements;
    float scale;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index block, Team team) const
    {
        if (b.exists()) {
            forEachInBlock(team, block, elements,
                           [&](Index i) { team.store(out, i, team.load(a, i) + scale * team.load(b, i)); });
        } else {
            forEachInBlock(team, block, elements, [&](Index i) { team.store(out, i, team.load(a, i)); });
        }
    }
};

/// Adds to each row a row of the table, in rotation: a bias if it has one row, positions if it has more.
struct AddRows {
    Operand x, table, out;
    int columns;
    Index tableRows;
    Index firstRow;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index row, Team team) const
    {
        const Index at = row * columns;
        const Index inTable = (firstRow + row) % tableRows * columns;
        team.forEach(columns,
                     [&](int c) { team.store(out, at + c, team.load(x, at + c) + team.load(table, inTable + c)); });
    }
};

// GELU in its tanh form, which is x * sigmoid(kGeluScale * (x + kGeluCubic * x^3)).
constexpr float kGeluScale = 1.5957691216F;
constexpr float kGeluCubic = 0.044715F;

SHARDTUNE_ANYWHERE inline float geluGate(float x)
{
    return sigmoid(kGeluScale * x * (1 + kGeluCubic * x * x));
}

/// With a bias, that is first added to x in place.
struct Gelu {
    Operand x, bias, out;
    int columns;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index row, Team team) const
    {
        const Index at = row * columns;
        if (bias.exists()) {
            AddRows{x, bias, x, columns, 1, 0}(row, team);
        }
        team.forEach(columns, [&](int c) {
            const float value = team.load(x, at + c);
            team.store(out, at + c, value * geluGate(value));
        });
    }
};

struct GeluGrad {
    Operand dy, x, dx;
    Index elements;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index block, Team team) const
    {
        forEachInBlock(team, block, elements, [&](Index i) {
            const float value = team.load(x, i);
            const float gate = geluGate(value);
            const float slope = gate + value * gate * (1 - gate) * kGeluScale * (1 + 3 * kGeluCubic * value * value);
            team.store(dx, i, team.load(dy, i) * slope);
        });
    }
};

struct SwiGlu {
    Operand x, out;
    Index outElements;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index block, Team team) const
    {
        forEachInBlock(team, block, outElements, [&](Index i) {
            const float gate = team.load(x, 2 * i);
            team.store(out, i, gate * sigmoid(gate) * team.load(x, 2 * i + 1));
        });
    }
};

struct SwiGluGrad {
    Operand dy, x, dx;
    Index outElements;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index block, Team team) const
    {
        forEachInBlock(team, block, outElements, [&](Index i) {
            const float gate = team.load(x, 2 * i);
            const float open = sigmoid(gate);
            const float gradient = team.load(dy, i);
            team.store(dx, 2 * i, gradient * team.load(x, 2 * i + 1) * open * (1 + gate * (1 - open)));
            team.store(dx, 2 * i + 1, gradient * gate * open);
        });
    }
};

/// Rounds each row to the 255 even steps that span its largest magnitude.
struct Quantize {
    Operand x, out;
    int columns;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index row, Team team) const
    {
        const Index at = row * columns;
        const float step = larger(team.max(columns, [&](int c) { return fabsf(team.load(x, at + c)); }), 1e-30F) / 127;
        team.forEach(columns, [&](int c) { team.store(out, at + c, rintf(team.load(x, at + c) / step) * step); });
    }
};

} // namespace shardtune::kernels
