#pragma once

#include "engine/cost/cost_model.h"
#include "engine/search/guide.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace shardtune {

GuideSettings guideSettingsOf(const Config& config, const CostModel& model);

/// The candidate with which a guided search starts.
std::size_t firstChoiceOf(const Guide& guide, const Config& config);

/// A config's candidates with their predictions, before any trial.
struct Outlook {
    /// In the order of the search, as far as that does not depend on results.
    std::vector<Strategy> candidates;
    /// One for each.
    std::vector<Estimate> estimates;
    std::shared_ptr<const CostModel> model;
    /// Of those predicted to fit, the fastest with its chance counted.
    std::optional<std::size_t> favourite;
    /// Set if none is.
    std::string advice;
};

/// There must be a candidate. An `earlier` outlook saves time: its predictions are kept where they still hold.
Outlook outlookOf(const Config& config, const Survey& survey, std::vector<Strategy> candidates,
                  const Outlook* earlier = nullptr);

} // namespace shardtune
