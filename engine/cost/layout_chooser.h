#pragma once

#include "engine/cost/composer.h"

#include <map>

namespace shardtune {

/// Derives pipeline layouts in which the stages take about equally long and, where that is possible, fit in memory.
class LayoutChooser {
public:
    /// The composer must outlive it. With `movesMtp`, the MTP layers get a chunk before the head's where that helps.
    LayoutChooser(Composer& composer, bool movesMtp) : m_composer(composer), m_movesMtp(movesMtp) {}

    /// For a strategy whose PP x VPP is at most mostChunksOf() the model.
    LayoutId layoutFor(Strategy strategy);

private:
    /// One layout for each place that the MTP layers can have, the faster first.
    const std::vector<LayoutId>& balancedInTime(const Composition& composition);

    Composer& m_composer;
    bool m_movesMtp;
    /// By the pipeline's shape, followed by the rounded times of the kinds of layer.
    std::map<std::vector<int>, std::vector<LayoutId>> m_balanced;
    std::vector<int> m_key;
};

} // namespace shardtune
