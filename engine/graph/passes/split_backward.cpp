#include "engine/graph/passes/passes.h"

#include "engine/graph/decoder.h"
#include "engine/graph/edits.h"

#include <algorithm>

namespace shardtune::passes {
namespace {

/// From ZeRO-2 on, a matrix's full gradient exists only from its zeroing to its reduction, so those go with its GEMM.
/// The embedding and the head are left whole, since a tied table's gradient belongs to both.
bool isPutOff(const Program& program, const Op& op)
{
    if (op.site.phase != Phase::Backward || op.site.layer < 1 || op.site.layer == headLayerOf(program.job.model)) {
        return false;
    }
    if (op.kind != OpKind::Fill && op.kind != OpKind::Accumulate && !communicates(op.kind)) {
        return op.kind == OpKind::LinearWeightGrad;
    }
    const Tensor& tensor = program[op.operands().front()];
    return tensor.role == Role::Gradient && (op.kind != OpKind::Fill || tensor.isLayerMatrix);
}

} // namespace

void splitBackward(Program& program)
{
    if (!scheduleOf(program.job.pipeline().schedule).splitsBackward) {
        return;
    }
    std::vector<Op> ops;
    std::vector<Op> putOff;
    std::vector<Op> beforeUpdate;
    for (Op& op : program.ops) {
        const bool continuesPass = op.site.phase == Phase::Backward || op.site.phase == Phase::SendGradient;
        if (!putOff.empty() && (!continuesPass || op.site.chunk != putOff.back().site.chunk)) {
            std::ranges::move(putOff, std::back_inserter(ops));
            putOff.clear();
        }
        // A bucket may hold the gradients of several chunks, so it is complete only when the whole schedule is.
        if (reducesKeptGradients(program, op)) {
            op.lastMicroBatchOnly = false;
            beforeUpdate.push_back(std::move(op));
        } else if (isPutOff(program, op)) {
            op.site.phase = Phase::BackwardWeight;
            putOff.push_back(std::move(op));
        } else {
            ops.push_back(std::move(op));
        }
    }
    program.ops = std::move(ops);
    prependToPhase(program, kUpdate, std::move(beforeUpdate));
}

} // namespace shardtune::passes
