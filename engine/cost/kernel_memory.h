#pragma once

#include "engine/graph/program.h"

// The tensors that a job's kernels hold beyond those of the parallelizer's program. They are counted, not fitted.
namespace shardtune {

struct FurtherBytes {
    /// For the backward pass, unless the operation is recomputed. Negative where a kernel saves less.
    double saved = 0;
    /// Only while the layer runs.
    double passing = 0;
};

/// For an operation of the forward pass.
FurtherBytes furtherBytesOf(const Program& program, const Op& op);

/// The loss's tensors at their peak, in units of one TP rank's 16-bit logits, which are among them.
double logitCopiesOf(LossKernel kernel, int tensorRanks);

} // namespace shardtune
