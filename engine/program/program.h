#pragma once

#include "engine/program/op.h"

#include <functional>
#include <map>

namespace shardtune {

/// A weight with its gradient. After sharding, this rank's piece of several.
struct Parameter {
    TensorId weight = kNoTensor;
    TensorId gradient = kNoTensor;
    /// The first layer that uses it.
    int layer = 0;
    /// Both ends of the pipeline hold it.
    bool sharedByEnds = false;
};

/// One entry of a step's schedule: the operations of a phase and piece, for one micro batch.
struct Call {
    Phase phase = Phase::Forward;
    int piece = 0;
    int microBatch = 0;

    bool operator==(const Call&) const = default;
};

/// What a model computes: serial at first, and after partition what one rank does.
struct Program {
    Job job;
    int rank = 0;
    std::vector<Tensor> tensors;
    std::vector<Parameter> parameters;
    /// In an order that would run one micro batch: startup, prepare, forward, backward, update.
    std::vector<Op> ops;
    int microBatches = 1;
    std::vector<Call> step;

    /// The mean loss of the step, on the last stage.
    TensorId loss = kNoTensor;
    TensorId predictions = kNoTensor;
    TensorId control = kNoTensor;

    Tensor& operator[](TensorId id) { return tensors.at(id); }
    const Tensor& operator[](TensorId id) const { return tensors.at(id); }
    TensorId add(Tensor tensor);
    /// A short-lived tensor of the same shape and type, with a suffix to its name.
    TensorId addLike(TensorId model, std::string_view suffix);
    /// A row of `elements` that lies `offset` elements into another tensor.
    TensorId addView(TensorId whole, std::int64_t offset, std::int64_t elements, std::string_view suffix);
    /// The tensor that owns this one's memory.
    TensorId storageOf(TensorId id) const { return tensors.at(id).isView() ? tensors[id].base : id; }
    /// Throws Error if there is none.
    TensorId find(std::string_view name) const;

    /// How many experts' matrices are stacked in a weight of a partitioned program. 1 for any other.
    int matricesIn(TensorId id) const { return tensors.at(id).holdsExperts ? job.model.experts / job.strategy.ep : 1; }
    /// The ranks, of the Data or the Shard group, that hold the same tensor: for experts, fewer than all.
    Group holdersOf(TensorId id, Group group) const;

    bool trains() const { return job.options.mode == JobMode::Train; }
    Mesh mesh() const { return {job.strategy, job.options.rankOrder}; }
    Coordinates place() const { return mesh().coordinatesOf(rank); }
};

/// Indexes into a program's operations, by phase and piece.
using Routines = std::map<std::pair<Phase, int>, std::vector<int>>;
Routines routinesOf(const Program& program);

using OpVisitor = std::function<void(const Op& op, int microBatch)>;

/// The operations of the start-up, or of one step, in the order in which the rank issues them.
void walkStartup(const Program& program, const OpVisitor& visit);
void walkStep(const Program& program, const OpVisitor& visit);

} // namespace shardtune
