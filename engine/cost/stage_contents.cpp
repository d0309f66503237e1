#include "engine/cost/stage_contents.h"

#include "engine/plan/dimension.h"
#include "engine/plan/stages.h"

#include <algorithm>

namespace shardtune {
namespace {

void appendRun(LayerRuns& runs, LayerRun run)
{
    if (!runs.empty() && runs.back().kind == run.kind) {
        runs.back().count += run.count;
    } else {
        runs.push_back(run);
    }
}

std::optional<LayoutId> layoutIn(const PipelinePlan& plan)
{
    return plan.layout == kUnset ? std::nullopt : std::optional(static_cast<LayoutId>(plan.layout));
}

std::vector<LayerRuns> runsOfChunks(const Model& model, StageSplit split, const PipelinePlan& plan)
{
    const auto layout = layoutIn(plan);
    const auto kinds = static_cast<int>(model.kinds.size());
    const bool sparesLayers = plan.recomputeLayers != kUnset;
    std::vector<LayerRuns> chunks;
    auto next = model.order.begin();
    for (const int layers : layersPerChunk(model, plan.stages * plan.chunksPerStage, layout, split)) {
        LayerRuns& runs = chunks.emplace_back();
        for (int index = 0; index < layers; ++index) {
            appendRun(runs, {1 + *next++ + (sparesLayers && index >= plan.recomputeLayers ? kinds : 0)});
        }
    }
    chunks.front().insert(chunks.front().begin(), {ModelProfile::kEmbedding});
    int nextKind = 1 + kinds * (sparesLayers ? 2 : 1);
    if (model.mtpLayers > 0) {
        chunks[mtpChunkOf(static_cast<int>(chunks.size()), layout)].push_back({nextKind++});
    }
    chunks.back().push_back({nextKind});
    return chunks;
}

void addChunk(StageContents& stage, const LayerRuns& chunk)
{
    stage.chunks.push_back(chunk);
    for (const LayerRun& run : chunk) {
        appendRun(stage.runs, run);
        if (const auto total = std::ranges::find(stage.totals, run.kind, &LayerRun::kind);
            total != stage.totals.end()) {
            total->count += run.count;
        } else {
            stage.totals.push_back(run);
        }
        stage.layers += run.count;
    }
}

void countSend(Sends& sends, const Pipeline& pipeline, int from, int to, int states)
{
    if (to < 0 || to >= pipeline.chunks() || pipeline.stageOf(to) == pipeline.stageOf(from)) {
        return;
    }
    const bool isOnward =
        scheduleOf(pipeline.schedule).isVShaped ? pipeline.stageOf(to) > pipeline.stageOf(from) : to > from;
    (isOnward ? sends.onward : sends.back) += states;
}

} // namespace

PipelinePlan pipelinePlanOf(const Job& job, const Pipeline& pipeline)
{
    const Strategy& strategy = job.strategy;
    return {strategy.pp, strategy.vpp, strategy.layout ? static_cast<int>(*strategy.layout) : kUnset,
            strategy.recomputeLayers && strategy.recompute() == Recompute::Full ? *strategy.recomputeLayers : kUnset,
            static_cast<int>(pipeline.schedule)};
}

PipelineContents contentsOf(const Model& model, StageSplit split, const PipelinePlan& plan)
{
    const Pipeline pipeline{static_cast<ScheduleId>(plan.schedule), plan.stages, plan.chunksPerStage};
    const std::vector<LayerRuns> chunks = runsOfChunks(model, split, plan);
    const int mtpChunk = mtpChunkOf(pipeline.chunks(), layoutIn(plan));
    // The MTP layers each add a hidden state to what their chunk passes on.
    const auto statesAfter = [&](int chunk) { return chunk == mtpChunk ? 1 + model.mtpLayers : 1; };
    PipelineContents contents;
    for (int stage = 0; stage < plan.stages; ++stage) {
        StageContents held{.hasEmbedding = stage == 0, .hasHead = stage == pipeline.stageOf(pipeline.chunks() - 1)};
        PipelineContents::Stage& placed = contents.stages.emplace_back();
        for (int n = 0; n < plan.chunksPerStage; ++n) {
            const int chunk = pipeline.chunkOf(stage, n);
            addChunk(held, chunks[chunk]);
            countSend(placed.inForward, pipeline, chunk, chunk + 1, statesAfter(chunk));
            countSend(placed.inBackward, pipeline, chunk, chunk - 1, statesAfter(chunk - 1));
        }
        const bool hasMtp = model.mtpLayers > 0 && stage == pipeline.stageOf(mtpChunk);
        held.layers -= (held.hasEmbedding ? 1 : 0) + (hasMtp ? 1 : 0) + (held.hasHead ? 1 : 0);
        held.copiesTable = !held.hasEmbedding && (hasMtp || (held.hasHead && model.tiedHead));
        // Where the weights' gradients are put off, a later stage may hold more than an earlier one.
        const auto like = scheduleOf(pipeline.schedule).splitsBackward ? contents.distinct.end()
                                                                       : std::ranges::find(contents.distinct, held);
        placed.contents = static_cast<int>(like - contents.distinct.begin());
        if (like == contents.distinct.end()) {
            contents.distinct.push_back(std::move(held));
            contents.earliestStage.push_back(stage);
        }
    }
    return contents;
}

WeightCount weightsOn(const StageContents& stage, const ModelProfile& profile)
{
    WeightCount weights = stage.copiesTable ? profile.tiedTable : WeightCount();
    for (const auto& [kind, count] : stage.totals) {
        weights = weights + profile.layers[kind].weights * count;
    }
    return weights;
}

} // namespace shardtune
