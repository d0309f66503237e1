#include "ui/configure/outlook_plot.h"

#include "engine/core/dimension.h"
#include "engine/core/text.h"
#include "engine/core/units.h"
#include "ui/common/qt_text.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace shardtune::ui {
namespace {

/// Candidates that need many times the memory would squeeze the others into a corner.
constexpr double kShownBeyondLimit = 2.5;
/// Of the candidates that fall on one spot of so fine a grid, only the first is drawn.
constexpr int kGridSteps = 90;

} // namespace

Plot outlookPlot(const Outlook& outlook)
{
    const CostModel& model = *outlook.model;
    const auto bytesAt = [](const Estimate& estimate) { return estimate.memory.total(); };
    const auto [leanest, fullest] = std::ranges::minmax(outlook.estimates | std::views::transform(bytesAt));
    const auto usable = model.usableBytes();
    const double widest = usable ? std::min(fullest, kShownBeyondLimit * std::max(*usable, leanest)) : fullest;
    const bool inGib = widest >= 2 * kBytesPerGib;
    const double unit = inGib ? kBytesPerGib : kBytesPerMib;
    double highest = 0;
    for (const Estimate& estimate : outlook.estimates) {
        highest = std::max(highest, bytesAt(estimate) <= widest ? model.tokensPerSecond(estimate.stepSeconds) : 0);
    }

    Curve fitting{.name = "Fits", .colour = &Theme::accent, .look = Curve::Look::Dots};
    Curve doubtful{.name = "May fit", .colour = &Theme::warning, .look = Curve::Look::Dots};
    Curve tooLarge{.name = "Too large", .colour = &Theme::faint, .look = Curve::Look::Dots};
    Curve favourite{.name = "Best", .colour = &Theme::good, .look = Curve::Look::Rings};
    const auto add = [&](Curve& curve, std::size_t index) {
        const Estimate& estimate = outlook.estimates[index];
        curve.points.append({bytesAt(estimate) / unit, model.tokensPerSecond(estimate.stepSeconds)});
        curve.picks.append({0, static_cast<int>(index)});
        curve.notes.append(qt(concat(describe(outlook.candidates[index]), "\npredicted, ",
                                     formatShare(estimate.fitChance), " likely to fit")));
    };
    std::vector<bool> isTaken(std::size_t{kGridSteps + 1} * (kGridSteps + 1));
    int offChart = 0;
    for (std::size_t index = 0; index < outlook.estimates.size(); ++index) {
        const Estimate& estimate = outlook.estimates[index];
        if (bytesAt(estimate) > widest) {
            ++offChart;
            continue;
        }
        const auto column = static_cast<std::size_t>(kGridSteps * bytesAt(estimate) / widest);
        const auto row = static_cast<std::size_t>(kGridSteps * model.tokensPerSecond(estimate.stepSeconds) / highest);
        if (const std::size_t spot = row * (kGridSteps + 1) + column; !isTaken.at(spot) || index == outlook.favourite) {
            isTaken[spot] = true;
            add(estimate.fitChance >= kSafeFitChance ? fitting : (estimate.fits() ? doubtful : tooLarge), index);
        }
    }
    if (outlook.favourite) {
        add(favourite, *outlook.favourite);
    }

    Plot plot{.xTitle =
                  qt(concat(inGib ? "GiB" : "MiB", " on the fullest rank",
                            offChart > 0 ? concat(" (", formatCount(offChart), " more lie far to the right)") : "")),
              .yTitle = "tokens/s"};
    for (Curve* curve : {&tooLarge, &doubtful, &fitting, &favourite}) {
        if (!curve->points.isEmpty()) {
            plot.curves.push_back(std::move(*curve));
        }
    }
    if (usable && *usable <= 4 * widest) {
        plot.curves.push_back({.name = "Usable",
                               .colour = &Theme::bad,
                               .look = Curve::Look::DashedLine,
                               .points = {{*usable / unit, 0}, {*usable / unit, highest}}});
    }
    return plot;
}

} // namespace shardtune::ui
