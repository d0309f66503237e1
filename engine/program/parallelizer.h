#pragma once

#include "engine/program/program.h"

namespace shardtune {

struct Pass {
    /// One of Paddle's six: backward, pre-optimisation, partition, optimizer, reshard, post-optimisation.
    std::string_view stage;
    std::string_view name;
    void (*apply)(Program&);
};

/// In the order in which they run.
std::span<const Pass> allPasses();

/// Told of each pass with the program before and after it.
using PassObserver = std::function<void(const Pass& pass, const Program& before, const Program& after)>;

/// Derives one rank's program. Throws InputError, naming the dimension, for a job that cannot be laid out.
Program parallelize(const Job& job, int rank, const PassObserver& observe = {});

} // namespace shardtune
