#pragma once

namespace shardtune::test {

/// A sweep over many cases takes one in this many. Under the sanitizers the whole of it would outlast the rest of CI.
/// A prime, so that a stride does not keep meeting the same values of a dimension.
#ifdef __SANITIZE_ADDRESS__
inline constexpr int kSweepThinning = 7;
#else
inline constexpr int kSweepThinning = 1;
#endif

} // namespace shardtune::test
