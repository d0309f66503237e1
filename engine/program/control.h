#pragma once

namespace shardtune {

/// The cells of a program's `control` tensor, through which the update is steered without the host.
enum ControlCell {
    LossScale,
    GoodSteps,
    Overflows,
    UpdatesDone,
    GradientFactor,
    SkipUpdate,
    GradientNorm,
    ControlCellCount
};

} // namespace shardtune
