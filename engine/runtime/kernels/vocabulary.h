#pragma once

#include "engine/runtime/kernels/numbers.h"

// From tokens to vectors and back: the text, the embedding and the loss.
namespace shardtune::kernels {

/// Synthetic text that can be learned: each sequence steps round a small alphabet with a stride of 1, 2 or 3.
/// The alphabet is spread over the whole vocabulary. A sequence depends only on its number in the job.
SHARDTUNE_ANYWHERE inline int tokenAt(Index sequenceNumber, Index position, int vocabulary)
{
    const int alphabet = smaller(vocabulary, 61);
    const std::uint64_t draw = scrambled(sequenceNumber);
    const auto letter = static_cast<Index>(((draw >> 8U) + (1 + draw % 3) * position) % alphabet);
    return static_cast<int>(letter * vocabulary / alphabet);
}

/// A task for each sequence.
struct DrawText {
    int* tokens;
    Index firstSequence;
    int sequence, vocabulary;
    /// 1 gives the targets.
    int ahead;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index index, Team team) const
    {
        team.forEach(sequence, [&](int position) {
            tokens[index * sequence + position] = tokenAt(firstSequence + index, position + ahead, vocabulary);
        });
    }
};

/// The part of the vocabulary that this rank has.
struct VocabularyPart {
    int first;
    /// With and without the padding.
    int stored, real;

    SHARDTUNE_ANYWHERE bool has(int token) const { return token >= first && token < first + real; }
};

/// Tokens of other ranks' parts give zeros.
struct Embed {
    const int* tokens;
    Operand table, out;
    VocabularyPart part;
    int columns;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index row, Team team) const
    {
        const Index inTable = Index{tokens[row] - part.first} * columns;
        if (part.has(tokens[row])) {
            team.forEach(columns, [&](int c) { team.store(out, row * columns + c, team.load(table, inTable + c)); });
        } else {
            team.forEach(columns, [&](int c) { team.store(out, row * columns + c, 0); });
        }
    }
};

/// Adds each row of dy to the table's row for its token or, without tokens, for its position.
/// Each task owns every so-manyth row of the table, so that no two write the same.
struct ScatterRows {
    Operand dy;
    const int* tokens;
    Operand table;
    Index rows, shares;
    int columns;
    /// The table's first token, or the first row's position; and the table's rows.
    Index first, tableRows;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index share, Team team) const
    {
        for (Index row = 0; row < rows; ++row) {
            const Index target = tokens != nullptr ? tokens[row] - first : (first + row) % tableRows;
            if (target < 0 || target >= tableRows || target % shares != share) {
                continue;
            }
            const Index at = target * columns;
            team.forEach(columns, [&](int c) {
                team.store(table, at + c, team.load(table, at + c) + team.load(dy, row * columns + c));
            });
        }
    }
};

struct RowMax {
    Operand logits;
    float* maximum;
    VocabularyPart part;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index row, Team team) const
    {
        const float highest = team.max(part.real, [&](int c) { return team.load(logits, row * part.stored + c); });
        team.once([&] { maximum[row] = highest; });
    }
};

/// The last token whose logit is the row's maximum, or a negative number if that is on another rank.
struct ArgMax {
    Operand logits;
    const float* maximum;
    float* token;
    VocabularyPart part;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index row, Team team) const
    {
        const float found = team.max(part.real, [&](int c) {
            return team.load(logits, row * part.stored + c) == maximum[row] ? static_cast<float>(part.first + c)
                                                                            : -1.0F;
        });
        team.once([&] { token[row] = found; });
    }
};

struct ExpSums {
    Operand logits;
    const float* maximum;
    const int* targets;
    /// For each row, the sum of exponentials and the target's logit.
    float* sums;
    VocabularyPart part;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index row, Team team) const
    {
        const Index at = row * part.stored;
        const float highest = maximum[row];
        const float total =
            team.sum(part.real, [&](int c) { return exponential(team.load(logits, at + c) - highest); });
        team.once([&] {
            sums[2 * row] = total;
            sums[2 * row + 1] = part.has(targets[row]) ? team.load(logits, at + targets[row] - part.first) : 0;
        });
    }
};

/// One task.
struct CrossEntropy {
    const float* sums;
    const float* maximum;
    float* loss;
    int rows;
    float scale;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index /*task*/, Team team) const
    {
        const float total =
            team.sum(rows, [&](int row) { return logf(sums[2 * row]) + maximum[row] - sums[2 * row + 1]; });
        team.once([&] { *loss += scale * total; });
    }
};

struct CrossEntropyGrad {
    Operand logits, gradient;
    const float* maximum;
    const float* sums;
    const int* targets;
    const float* lossScale;
    VocabularyPart part;
    float scale;

    template <typename Team>
    SHARDTUNE_ANYWHERE void operator()(Index row, Team team) const
    {
        const Index at = row * part.stored;
        const float factor = scale * *lossScale;
        const float highest = maximum[row];
        const float share = factor / sums[2 * row];
        const int target = targets[row] - part.first;
        team.forEach(part.real, [&](int c) {
            team.store(gradient, at + c,
                       exponential(team.load(logits, at + c) - highest) * share - (c == target ? factor : 0));
        });
        team.forEach(part.stored - part.real, [&](int c) { team.store(gradient, at + part.real + c, 0); });
    }
};

} // namespace shardtune::kernels
