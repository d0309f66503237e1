#pragma once

#include "engine/graph/op.h"

#include <functional>
#include <map>

namespace shardtune {

/// A weight with its gradient. After the sharding pass, this rank's shard of a ShardUnit.
struct Parameter {
    TensorId weight = kNoTensor;
    /// None for a frozen weight, or where nothing is trained.
    TensorId gradient = kNoTensor;
    /// The first layer that uses it.
    int layer = 0;
    /// The embedding's table, where a later stage has a copy for a tied head or for MTP layers.
    bool sharedByEnds = false;
};

/// A model as a list of operations: serial at first, and one rank's part after the partition pass.
struct Program {
    Job job;
    int rank = 0;
    std::vector<Tensor> tensors;
    std::vector<Parameter> parameters;
    /// In an order that would run one micro batch: startup, prepare, forward, backward, update.
    std::vector<Op> ops;
    int microBatches = 1;
    std::vector<Action> step;

    /// The mean loss of the step, on the last stage.
    TensorId loss = kNoTensor;
    TensorId predictions = kNoTensor;
    TensorId control = kNoTensor;

    Tensor& operator[](TensorId id) { return tensors.at(id); }
    const Tensor& operator[](TensorId id) const { return tensors.at(id); }
    TensorId add(Tensor tensor);
    /// Adds a non-persistent tensor with the shape and type of `model`, and its name plus `suffix`.
    TensorId addLike(TensorId model, std::string_view suffix);
    /// Adds a flat view of `elements` that starts `offset` elements into `whole`.
    TensorId addView(TensorId whole, std::int64_t offset, std::int64_t elements, std::string_view suffix);
    /// The tensor that owns this one's memory.
    TensorId storageOf(TensorId id) const { return tensors.at(id).isView() ? tensors[id].base : id; }
    /// Throws Error if there is none.
    TensorId find(std::string_view name) const;

    /// How many experts' matrices are stacked in a weight of a partitioned program. 1 for any other.
    int matricesIn(TensorId id) const { return std::max(1, tensors.at(id).stackedExperts); }
    /// The subgroup of Data or Shard that holds this tensor: the group itself, except for experts with a grid of their
    /// own.
    Group holdersOf(TensorId id, Group group) const;

    /// The parameters that have a gradient.
    std::vector<Parameter> trainedParameters() const;

    bool trains() const { return job.options.mode == JobMode::Train; }
    Mesh mesh() const { return {job.strategy, job.options.rankOrder}; }
    Coordinates place() const { return mesh().coordinatesOf(rank); }
};

/// Indexes into a program's operations, by phase and model chunk: what each action runs.
using Routines = std::map<std::pair<Phase, int>, std::vector<int>>;
Routines routinesOf(const Program& program);

using OpVisitor = std::function<void(const Op& op, int microBatch)>;

/// The operations of the start-up, or of one step, in the order in which the rank issues them.
void walkStartup(const Program& program, const OpVisitor& visit);
void walkStep(const Program& program, const OpVisitor& visit);

} // namespace shardtune
