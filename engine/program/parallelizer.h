#pragma once

#include "engine/program/program.h"

namespace shardtune {

struct Pass {
    /// One of Paddle's six: backward, pre-optimisation, partition, optimizer, reshard, post-optimisation.
    std::string_view stage;
    std::string_view name;
    void (*apply)(Program&);
    /// It deals with other replicas or other micro batches, and leaves what a layer computes alone.
    bool isBetweenLayers = false;
};

/// In the order in which they run.
std::span<const Pass> allPasses();

/// Told of each pass with the program before and after it.
using PassObserver = std::function<void(const Pass& pass, const Program& before, const Program& after)>;

/// Derives one rank's program. Throws InputError, naming the dimension, for a job that cannot be laid out.
Program parallelize(const Job& job, int rank, const PassObserver& observe = {});

/// The first rank's program for one micro batch, without the passes between layers: what the cost model summarises.
/// Nothing is checked, and a size that the tensor ranks do not divide is padded.
Program parallelizeLayers(const Job& job);

/// Turns such a program into that of a micro batch `factor` times as large, which has the same operations.
void enlargeMicroBatch(Program& layers, int factor);

} // namespace shardtune
