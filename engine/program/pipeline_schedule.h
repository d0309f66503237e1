#pragma once

#include "engine/program/program.h"

namespace shardtune {

/// How many forward passes a stage runs before forward and backward passes take turns.
int forwardsBeforeAlternating(const Job& job, int stage);

/// The order of one stage's forward and backward passes: FThenB, 1F1B, or with virtual stages interleaved 1F1B.
std::vector<Call> computeOrder(const Job& job, int stage);

/// That order with the stage's sends and receives put in.
///
/// All stages' calls are given a time on one common clock, and each stage issues its own in that order. A send and
/// its receive have the same time, and so do the members of any collective. The earliest unfinished operation of
/// the job can therefore always proceed, even if every one of them blocks.
std::vector<Call> orderWithTransfers(const Job& job, int stage);

} // namespace shardtune
