#pragma once

#include <cstddef>
#include <functional>

namespace shardtune {

/// Cuts the indices below `count` into stretches, and calls `work` for each on a core of its own. A few thousand are
/// not worth a thread, and make one stretch. What `work` throws is passed on once all have ended.
void inParallel(std::size_t count, const std::function<void(std::size_t begin, std::size_t end)>& work);

} // namespace shardtune
