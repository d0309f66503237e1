#pragma once

#include "engine/program/program.h"

// The parallelizer's passes, in the order in which they run. Each has a file of its own, and leaves the program
// alone if the job does not call for it.
namespace shardtune::passes {

/// Adds the gradient of every operation, last first.
void addBackward(Program& program);

// On the serial program.

/// Gives tensors their 16-bit types, adds the casts of o1, and turns on loss scaling for fp16.
void applyMixedPrecision(Program& program);
/// Rounds the inputs of each linear layer to 8 bits. Gradients pass straight through the rounding.
void simulateQuantization(Program& program);
/// Repeats part of each layer's forward pass just before its backward pass, so that it need not be kept.
void applyRecompute(Program& program);

// From the serial program to one rank's.

/// Derives every tensor's placement from the weights', cuts it to this rank's part, and drops other stages' layers.
void partition(Program& program);
/// Adds AdamW and its state for the parameters that this rank holds.
void addOptimizer(Program& program);
/// Adds communication wherever a tensor is not placed as its reader needs it.
void reshard(Program& program);

// On the rank's program.

/// Leaves activations split by tokens between the tensor-parallel products: reduce-scatter and all-gather.
void applySequenceParallel(Program& program);
/// Folds biases and GELU into their linear layers. A bias moves ahead of a reduction, on the first rank only.
void fuseLinear(Program& program);
/// Brings each head all of a sequence under context parallelism, and each expert its tokens under expert parallelism.
void exchangeTokens(Program& program);
/// Keeps gradients in fp32 under o2.
void keepMasterGradients(Program& program);
/// Reduces a linear layer's input gradient while its weight gradient is computed.
void overlapTensorParallel(Program& program);
/// Replaces the all-reduce of each gradient over the data ranks by the strategy's mode, and adds the start-up
/// broadcast.
void synchronizeGradients(Program& program);
/// Divides optimizer state, gradients and weights among the sharding ranks, by stage.
void shard(Program& program);
/// Fetches sharded weights a layer early, and collects sharded gradients a layer late.
void overlapSharding(Program& program);
/// Sums the squares of every gradient once across the job, for clipping and to detect overflow.
void clipGradients(Program& program);
/// Accumulates over the micro batches of a step, and synchronises only after the last.
void mergeGradients(Program& program);
/// Lays out the step, in an order of communication that cannot deadlock.
void schedule(Program& program);
/// Says when each tensor is allocated and freed, and which operations work in place.
void planLifetimes(Program& program);
/// Notes each operation's arithmetic and bytes.
void countWork(Program& program);

/// For the passes that replace parameters: the sums over stages and tensor ranks that gradients still need.
void addLateReductions(Program& program);

} // namespace shardtune::passes
