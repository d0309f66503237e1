#pragma once

#include "engine/program/program.h"

// Programs as text.
namespace shardtune {

/// "all_reduce(tensor)": the kind of an operation, with what a pass may have changed about it.
std::string labelOf(const Op& op);

/// "linear layer1.attention_norm, layer1.qkv.weight -> layer1.qkv [256 x 768 bf16]". After "=>" stands what is updated.
std::string listOp(const Program& program, const Op& op);

/// "F0 F1 B0 F2 B1 ...": passes by micro batch, with the piece after a dot under virtual stages.
std::string listSchedule(const Program& program);

/// "+8 all_reduce(tensor), -4 add_bias, 12 tensors resized". Empty if the pass did nothing.
std::string describeChanges(const Program& before, const Program& after);

} // namespace shardtune
