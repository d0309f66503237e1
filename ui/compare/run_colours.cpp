#include "ui/compare/run_colours.h"

#include "ui/common/theme.h"

#include <set>

namespace shardtune::ui {

RunColours::RunColours(std::span<const int> selectedRuns)
{
    std::set<int> taken;
    std::vector<int> displaced;
    for (const int run : selectedRuns.last(std::min<std::size_t>(selectedRuns.size(), kMostDrawnRuns))) {
        if (!taken.insert(of(run)).second) {
            displaced.push_back(run);
        }
    }
    for (const int run : displaced) {
        int colour = of(run);
        while (!taken.insert(colour).second) {
            colour = (colour + 1) % kMostDrawnRuns;
        }
        m_borrowed[run] = colour;
    }
}

int RunColours::of(int run) const
{
    const auto borrowed = m_borrowed.find(run);
    return borrowed != m_borrowed.end() ? borrowed->second : (run - 1) % kMostDrawnRuns;
}

Cell RunColours::cellOf(int run) const
{
    static QHash<QRgb, QIcon> swatches;
    const QColor colour = seriesColour(of(run));
    QIcon& icon = swatches[colour.rgb()];
    if (icon.isNull()) {
        QPixmap swatch(8, 8);
        swatch.fill(colour);
        icon.addPixmap(swatch, QIcon::Normal);
        icon.addPixmap(swatch, QIcon::Selected);
    }
    return {.text = QString::number(run), .number = run, .icon = icon};
}

} // namespace shardtune::ui
