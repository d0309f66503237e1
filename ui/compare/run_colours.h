#pragma once

#include "ui/common/row_model.h"

#include <map>
#include <span>

namespace shardtune::ui {

/// As many as there are colours.
inline constexpr int kMostDrawnRuns = 10;

/// A run has a colour by its number, in every chart. Only beside an older run of that colour does it take another.
class RunColours {
public:
    RunColours() = default;
    /// Oldest first.
    explicit RunColours(std::span<const int> selectedRuns);

    /// An index for seriesColour().
    int of(int run) const;
    /// A run's number beside its colour.
    Cell cellOf(int run) const;

private:
    std::map<int, int> m_borrowed;
};

} // namespace shardtune::ui
