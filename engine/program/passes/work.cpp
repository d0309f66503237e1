#include "engine/program/passes/passes.h"

#include <algorithm>

namespace shardtune::passes {
namespace {

double flopsOf(const Program& program, const Op& op)
{
    const auto elements = [&](TensorId id) { return static_cast<double>(program[id].elements()); };
    const auto rows = [&](TensorId id) { return static_cast<double>(program[id].rows); };
    const double headSize = program.job.model.headSize();
    switch (op.kind) {
    case OpKind::Linear:
    case OpKind::LinearInputGrad:
        return 2 * rows(op.inputs[0]) * elements(op.inputs[1]);
    case OpKind::LinearWeightGrad:
        return 2 * rows(op.inputs[0]) * elements(op.updates[0]);
    // Two products forward and four backward, each over all the scores, masked or not.
    case OpKind::Attention:
        return 2 * 2 * elements(op.outputs[1]) * headSize;
    case OpKind::AttentionGrad:
        return 4 * 2 * elements(op.inputs[2]) * headSize;
    default:
        return 0;
    }
}

std::int64_t bytesMovedBy(const Program& program, const Op& op)
{
    std::int64_t total = 0;
    std::int64_t largest = 0;
    for (const TensorId operand : op.operands()) {
        total += program[operand].bytes();
        largest = std::max(largest, program[operand].bytes());
    }
    for (const TensorId updated : op.updates) {
        total += program[updated].bytes();
    }
    switch (op.kind) {
    case OpKind::Wait:
        return 0;
    // Of the table, only the tokens' rows are touched.
    case OpKind::Embed:
        return 2 * program[op.outputs[0]].bytes();
    case OpKind::EmbedGrad:
        return 3 * program[op.inputs[0]].bytes();
    // The scores are written, read and rewritten by the softmax, and read by the second product.
    case OpKind::Attention:
        return total + 3 * program[op.outputs[1]].bytes();
    case OpKind::AttentionGrad:
        return total + 5 * program[op.outputs[1]].bytes();
    default:
        return communicates(op.kind) ? largest : total;
    }
}

} // namespace

void countWork(Program& program)
{
    for (Op& op : program.ops) {
        op.flops = flopsOf(program, op);
        op.bytes = bytesMovedBy(program, op);
    }
}

} // namespace shardtune::passes
