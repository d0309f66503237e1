#include "engine/search/search.h"

#include "engine/search/grid_search.h"

namespace shardtune {

std::unique_ptr<Search> makeSearch(const Config& config, std::vector<Strategy> candidates)
{
    return std::make_unique<GridSearch>(config, std::move(candidates));
}

} // namespace shardtune
