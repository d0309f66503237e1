#pragma once

#include "engine/core/value.h"

#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace shardtune {

/// The settings of a strategy that its config declares, and that shardtune knows only by name: custom dimensions, the
/// counts of refined recompute, and whether a trial overlaps its sharding. Copies share their content, since a large
/// space has few different ones.
class Extras {
public:
    struct Setting {
        std::string name;
        Value value;

        bool operator==(const Setting&) const = default;
    };

    std::span<const Setting> all() const;
    /// Empty for a name that is not among them.
    Value valueOf(std::string_view name) const;
    Extras with(const std::string& name, Value value) const;
    Extras without(std::string_view name) const;

    // Their order counts in neither.
    bool operator==(const Extras& other) const;
    std::size_t hash() const;

private:
    static Extras holding(std::vector<Setting> settings);

    std::shared_ptr<const std::vector<Setting>> m_settings;
};

/// The setting that tells the two trials of an overlap pair apart.
inline constexpr const char* kShardingOverlap = "sharding_overlap";

} // namespace shardtune
