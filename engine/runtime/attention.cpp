#include "engine/runtime/attention.h"

#include <array>
#include <cmath>

namespace shardtune {
namespace {

using kernels::Operand;

/// Finds a head's matrices, in a grid of sequences and groups, and multiplies them.
class Heads {
public:
    Heads(Device& device, const AttentionShape& shape)
        : m_device(device), m_shape(shape), m_scale(1 / std::sqrt(static_cast<float>(shape.headSize)))
    {}

    Matrices query(Operand qkv, int head) const { return perToken(qkv, m_shape.queriesPerGroup + 2, head); }
    Matrices key(Operand qkv) const { return query(qkv, m_shape.queriesPerGroup); }
    Matrices value(Operand qkv) const { return query(qkv, m_shape.queriesPerGroup + 1); }
    Matrices context(Operand all, int head) const { return perToken(all, m_shape.queriesPerGroup, head); }

    Matrices scores(Operand all, int head) const
    {
        const std::int64_t square = std::int64_t{m_shape.length} * m_shape.length;
        const std::int64_t perGroup = square * m_shape.queriesPerGroup;
        return {advanced(all, head * square), m_shape.length, false, {perGroup * m_shape.groups, perGroup}};
    }

    /// From two matrices with a row per token to one with a row and a column per token.
    void pairUp(const Matrices& a, const Matrices& b, const Matrices& c, bool scaled) const
    {
        m_device.multiply({a, transposed(b), c, m_shape.length, m_shape.length, m_shape.headSize, scaled ? m_scale : 1,
                           false, grid()});
    }

    /// Weighted sums of the rows of b.
    void mix(const Matrices& weights, const Matrices& b, const Matrices& c, bool scaled, bool accumulates) const
    {
        m_device.multiply({weights, b, c, m_shape.length, m_shape.headSize, m_shape.length, scaled ? m_scale : 1,
                           accumulates, grid()});
    }

    void runOnScoreRows(const kernels::Kernel& kernel, Operand all) const
    {
        m_device.run({kernel,
                      std::int64_t{m_shape.sequences} * m_shape.groups * m_shape.queriesPerGroup * m_shape.length,
                      all.type == DataType::Float32});
    }

    static Matrices transposed(Matrices matrices)
    {
        matrices.transposed = true;
        return matrices;
    }

private:
    std::array<int, 2> grid() const { return {m_shape.sequences, m_shape.groups}; }

    Matrices perToken(Operand all, int headsPerGroup, int head) const
    {
        const std::int64_t groupWidth = std::int64_t{headsPerGroup} * m_shape.headSize;
        const std::int64_t width = groupWidth * m_shape.groups;
        return {
            advanced(all, std::int64_t{head} * m_shape.headSize), width, false, {width * m_shape.length, groupWidth}};
    }

    Device& m_device;
    AttentionShape m_shape;
    float m_scale;
};

} // namespace

void attend(Device& device, const AttentionShape& shape, Operand qkv, Operand context, Operand probabilities)
{
    const Heads heads(device, shape);
    for (int head = 0; head < shape.queriesPerGroup; ++head) {
        heads.pairUp(heads.query(qkv, head), heads.key(qkv), heads.scores(probabilities, head), true);
    }
    heads.runOnScoreRows(kernels::CausalSoftmax{probabilities, shape.length}, probabilities);
    for (int head = 0; head < shape.queriesPerGroup; ++head) {
        heads.mix(heads.scores(probabilities, head), heads.value(qkv), heads.context(context, head), false, false);
    }
}

void attendBackward(Device& device, const AttentionShape& shape, Operand qkv, Operand probabilities,
                    const AttentionGradients& gradients)
{
    // The queries of a group share its key and value, whose gradients therefore add up.
    const Heads heads(device, shape);
    for (int head = 0; head < shape.queriesPerGroup; ++head) {
        const Matrices ofContext = heads.context(gradients.context, head);
        heads.mix(Heads::transposed(heads.scores(probabilities, head)), ofContext, heads.value(gradients.qkv), false,
                  head > 0);
        heads.pairUp(ofContext, heads.value(qkv), heads.scores(gradients.scores, head), false);
    }
    heads.runOnScoreRows(kernels::CausalSoftmaxGrad{probabilities, gradients.scores, shape.length}, probabilities);
    for (int head = 0; head < shape.queriesPerGroup; ++head) {
        const Matrices ofScores = heads.scores(gradients.scores, head);
        heads.mix(ofScores, heads.key(qkv), heads.query(gradients.qkv, head), true, false);
        heads.mix(Heads::transposed(ofScores), heads.query(qkv, head), heads.key(gradients.qkv), true, head > 0);
    }
}

} // namespace shardtune
