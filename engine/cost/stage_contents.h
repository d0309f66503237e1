#pragma once

#include "engine/cost/profile.h"
#include "engine/plan/schedules/action_times.h"

namespace shardtune {

/// The part of a strategy that decides which layers each stage holds.
struct PipelinePlan {
    int stages = 1;
    int chunksPerStage = 1;
    /// The codes of these dimensions, which may be kUnset.
    int layout = 0;
    int recomputeLayers = 0;
    int schedule = 0;
};

PipelinePlan pipelinePlanOf(const Job& job, const Pipeline& pipeline);

/// Consecutive layers of one kind, which is an index into ModelProfile::layers.
struct LayerRun {
    int kind = 0;
    int count = 1;

    bool operator==(const LayerRun&) const = default;
};
using LayerRuns = std::vector<LayerRun>;

/// What a pipeline stage holds.
struct StageContents {
    std::vector<LayerRuns> chunks;
    /// Those of all chunks, one after the other.
    LayerRuns runs;
    /// One for each kind that it has, with the total.
    LayerRuns totals;
    /// Without the embedding, the MTP layers and the head.
    int layers = 0;
    bool hasEmbedding = false;
    bool hasHead = false;
    /// It has a copy of the embedding's table, for a tied head or for the MTP layers.
    bool copiesTable = false;

    bool operator==(const StageContents&) const = default;
};

/// How many hidden states of one micro batch a stage sends to the stage after it, and to the one before it.
struct Sends {
    int onward = 0;
    int back = 0;
};

struct PipelineContents {
    /// Stages that are alike are priced once, so these are only the distinct ones.
    std::vector<StageContents> distinct;
    /// For each of those, its earliest stage, which has most micro batches in flight.
    std::vector<int> earliestStage;

    struct Stage {
        /// An index into `distinct`.
        int contents = 0;
        Sends inForward;
        Sends inBackward;
    };
    std::vector<Stage> stages;
};

PipelineContents contentsOf(const Model& model, StageSplit split, const PipelinePlan& plan);

/// A stage's weights on one TP rank, before ZeRO sharding.
WeightCount weightsOn(const StageContents& stage, const ModelProfile& profile);

} // namespace shardtune
