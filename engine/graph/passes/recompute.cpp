#include "engine/graph/passes/passes.h"

#include "engine/graph/decoder.h"
#include "engine/graph/edits.h"
#include "engine/plan/stages.h"

#include <algorithm>
#include <set>
#include <utility>

namespace shardtune::passes {
namespace {

using Renaming = std::map<TensorId, TensorId>;

void renameInputs(Op& op, const Renaming& renaming)
{
    for (TensorId& input : op.inputs) {
        if (const auto renamed = renaming.find(input); renamed != renaming.end()) {
            input = renamed->second;
        }
    }
}

/// The recomputed operations of one layer, and a map from the original tensors to their recomputed copies.
struct Segment {
    std::vector<Op> repeats;
    Renaming renaming;
};

void addRepeat(Program& program, Segment& segment, Op op)
{
    renameInputs(op, segment.renaming);
    for (TensorId& output : op.outputs) {
        const TensorId again = program.addLike(output, ".again");
        segment.renaming[output] = again;
        output = again;
    }
    op.isRepeat = true;
    segment.repeats.push_back(std::move(op));
}

/// By Site::layer: those beyond the first `recomputeLayers` of their model chunk. As in Megatron, such a limit
/// spares the MTP layers too.
std::vector<bool> sparedLayersOf(const Job& job)
{
    const Strategy& strategy = job.strategy;
    const bool isLimited = strategy.recomputeLayers && strategy.recompute() == Recompute::Full;
    std::vector<bool> isSpared = {false};
    for (const int layers : layersPerChunk(job)) {
        for (int index = 0; index < layers; ++index) {
            isSpared.push_back(isLimited && index >= *strategy.recomputeLayers);
        }
    }
    isSpared.resize(headLayerOf(job.model) + 1, isLimited);
    return isSpared;
}

} // namespace

void applyRecompute(Program& program)
{
    const Flags recomputed = program.job.strategy.recomputed();
    if (recomputed == 0 || !program.trains()) {
        return;
    }

    const std::vector<bool> isSpared = sparedLayersOf(program.job);
    std::set<TensorId> dropped;
    std::map<int, Segment> segments;
    Edits edits(program);
    for (int position = 0; position < std::ssize(program.ops); ++position) {
        Op& op = program.ops[position];
        Segment& segment = segments[op.site.layer];
        if (op.site.phase == Phase::Forward && (op.recomputedBy & recomputed) != 0 && !isSpared[op.site.layer]) {
            if ((op.recomputedBy & recomputed & kDropTheirOutput) != 0) {
                dropped.insert(op.outputs.begin(), op.outputs.end());
            }
            addRepeat(program, segment, op);
        } else if (op.site.phase == Phase::Forward) {
            // A tensor that is read outside the recomputed segment is kept, so the backward pass uses the original.
            for (const TensorId input : op.inputs) {
                if (!dropped.contains(input)) {
                    segment.renaming.erase(input);
                }
            }
        } else if (std::ranges::any_of(op.inputs, [&](TensorId input) { return segment.renaming.contains(input); })) {
            for (Op& repeat : std::exchange(segment.repeats, {})) {
                edits.insertBefore(position, std::move(repeat));
            }
            renameInputs(op, segment.renaming);
        }
    }
    edits.apply();
}

} // namespace shardtune::passes
