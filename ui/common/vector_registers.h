#pragma once

namespace shardtune::ui {

/// Call it before arithmetic on a thread that has run Qt's code, or that was started by one which had.
///
/// Qt's AVX routines, such as those for filling and hashing, can return with the registers' upper halves marked as in
/// use. Until those are cleared, recent Intel processors take ten times as long for each call of exp() or log().
void clearVectorRegisters();

} // namespace shardtune::ui
