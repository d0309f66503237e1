#include "engine/store/records.h"

namespace shardtune {

std::vector<std::string> figureNamesOf(std::span<const TrialRecord> trials)
{
    std::vector<std::string> names;
    for (const TrialRecord& trial : trials) {
        for (const auto& [name, value] : trial.result.figures) {
            if (std::ranges::count(names, name) == 0) {
                names.push_back(name);
            }
        }
    }
    return names;
}

} // namespace shardtune
