#include "engine/cost/work.h"

namespace shardtune {

WorkKind workKindOf(const Program& program, const Op& op)
{
    if (communicates(op.kind)) {
        return WorkKind::Message;
    }
    if (op.kind == OpKind::Wait) {
        return WorkKind::Nothing;
    }
    if (op.site.phase == Phase::Prepare || op.site.phase == Phase::Update || op.kind == OpKind::Fill ||
        (op.kind == OpKind::Accumulate && program[op.updates[0]].role == Role::Gradient)) {
        return WorkKind::Optimizer;
    }
    switch (op.kind) {
    case OpKind::Linear:
    case OpKind::LinearInputGrad:
    case OpKind::LinearWeightGrad:
        return WorkKind::Gemm;
    case OpKind::Attention:
    case OpKind::AttentionGrad:
        return program.job.options.flashAttention ? WorkKind::FlashAttention : WorkKind::PlainAttention;
    case OpKind::Scan:
    case OpKind::ScanGrad:
        return WorkKind::Scan;
    case OpKind::RowMax:
    case OpKind::ExpSums:
    case OpKind::CrossEntropy:
    case OpKind::CrossEntropyGrad:
        return WorkKind::Loss;
    case OpKind::Route:
    case OpKind::RouteGrad:
    case OpKind::Combine:
    case OpKind::CombineGrad:
        return WorkKind::Routing;
    case OpKind::Quantize:
        return WorkKind::Quantize;
    case OpKind::Norm:
    case OpKind::NormGrad:
        return program.job.model.layerNorm ? WorkKind::Elementwise : WorkKind::RmsNorm;
    case OpKind::Rotary:
    case OpKind::RotaryGrad:
        return WorkKind::Rotary;
    case OpKind::SwiGlu:
    case OpKind::SwiGluGrad:
    case OpKind::Pointwise:
    case OpKind::PointwiseGrad:
        return WorkKind::Gate;
    default:
        return WorkKind::Elementwise;
    }
}

namespace {

double extentOf(const Program& program, const Op& op)
{
    switch (op.kind) {
    case OpKind::Linear:
    case OpKind::LinearInputGrad:
        return static_cast<double>(program[op.inputs[0]].columns);
    case OpKind::LinearWeightGrad:
        return static_cast<double>(program[op.inputs[0]].rows) / program.matricesIn(op.updates[0]);
    case OpKind::Attention:
        return static_cast<double>(program[op.outputs[0]].elements());
    case OpKind::AttentionGrad:
        return static_cast<double>(program[op.inputs[0]].elements());
    default:
        return workKindOf(program, op) == WorkKind::Loss ? program.job.strategy.mp : 0;
    }
}

int matricesOf(const Program& program, const Op& op)
{
    if (op.kind == OpKind::LinearWeightGrad) {
        return program.matricesIn(op.updates[0]);
    }
    return op.kind == OpKind::Linear || op.kind == OpKind::LinearInputGrad ? program.matricesIn(op.inputs[1]) : 1;
}

} // namespace

Work workOf(const Program& program, const Op& op)
{
    return {
        .kind = workKindOf(program, op),
        .isBackward = op.site.phase != Phase::Forward && isPassOfLayers(op.site.phase) && !op.isRepeat,
        .isRepeat = op.isRepeat,
        .flops = op.flops,
        .bytes = static_cast<double>(op.bytes),
        .extent = extentOf(program, op),
        .type = op.inputs.empty() ? DataType::Float32 : program[op.inputs[0]].type,
        .isWeightGradient = op.kind == OpKind::LinearWeightGrad,
        .matrices = matricesOf(program, op),
        .isOfExperts = op.group == Group::Expert || op.group == Group::ExpertTensor ||
                       (!op.inputs.empty() && program[op.inputs[0]].isAmongExperts && isPassOfLayers(op.site.phase)),
        .headSize = op.attention.headSize,
        .keysPerQuery = op.attention.keysPerQuery,
        .collective = communicates(op.kind) ? collectiveOf(op.kind) : Collective::AllReduce,
        .group = op.group,
        .overlaps = op.overlaps,
        .topK = op.routing.topK,
    };
}

bool isDataGroup(Group group)
{
    return group == Group::Data || group == Group::Shard || group == Group::Replica || group == Group::ExpertData ||
           group == Group::ExpertShard;
}

} // namespace shardtune
