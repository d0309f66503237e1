#include "ui/configure/preview_panel.h"

#include "engine/core/text.h"
#include "engine/core/units.h"
#include "ui/common/cells.h"
#include "ui/common/table.h"
#include "ui/common/theme.h"

#include <QBoxLayout>
#include <QPlainTextEdit>
#include <QTabWidget>

#include <algorithm>

namespace shardtune::ui {
namespace {

std::int64_t totalRemoved(const Space& space)
{
    std::int64_t total = 0;
    for (const RuleTally& tally : space.removals) {
        total += tally.removed;
    }
    return total;
}

std::vector<Column<RuleTally>> removalColumns(std::int64_t total)
{
    const auto removed = [total](const RuleTally& tally) {
        Cell cell = countCell(tally.removed);
        cell.bar = static_cast<double>(tally.removed) / static_cast<double>(total);
        return cell;
    };
    return {
        {{"Rule"}, [](const RuleTally& tally) { return textCell(tally.name); }},
        {{"Removed", true}, removed},
        {{"Because"}, [](const RuleTally& tally) { return textCell(tally.reason); }},
    };
}

} // namespace

PreviewPanel::PreviewPanel()
{
    auto* tiles = new QHBoxLayout;
    for (Tile* tile : {m_candidateTile, m_removedTile, m_trialTile}) {
        tiles->addWidget(tile, 1);
    }
    auto* tabs = new QTabWidget;
    tabs->addTab(new Table(&m_candidates, "Candidate list"), "Candidates, in search order");
    tabs->addTab(new Table(&m_removals, "Removal list"), "Removed, by rule");
    m_command->setFixedHeight(80);
    m_notice->setObjectName("Config notice");

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(kGap);
    layout->addLayout(tiles);
    layout->addWidget(m_notice);
    layout->addWidget(new Card(tabs), 1);
    layout->addWidget(new Card(m_command, "Command of the first trial"));
}

void PreviewPanel::showPreview(const Preview& preview)
{
    showTiles(preview);
    if (preview.error.empty()) {
        m_notice->showWarning(qt(join(preview.warnings, "\n")));
    } else {
        m_notice->showError(qt(trimmed(preview.error + '\n' + join(preview.warnings, "\n"))));
    }

    std::vector<Column<Strategy>> columns;
    for (const Dimension* dimension : dimensionsShownFor(preview.space.candidates)) {
        columns.push_back({{qt(dimension->term), dimension->kind == DimensionKind::Count, qt(dimension->label)},
                           [dimension](const Strategy& strategy) { return dimensionCell(*dimension, strategy); }});
    }
    m_candidates.reset(std::move(columns), preview.space.candidates);
    m_removals.reset(removalColumns(totalRemoved(preview.space)), preview.space.removals);
    m_command->setPlainText(qt(preview.commandLine));
}

void PreviewPanel::showTiles(const Preview& preview)
{
    if (!preview.config) {
        for (Tile* tile : {m_candidateTile, m_removedTile, m_trialTile}) {
            tile->setFigure(kUnknown, "once the config is valid");
        }
        return;
    }
    const Config& config = *preview.config;
    const std::int64_t candidates = std::ssize(preview.space.candidates);
    const std::int64_t trials = std::min<std::int64_t>(candidates, config.search.taskLimit);
    const double longest =
        std::min(static_cast<double>(trials) * config.limits.seconds, config.search.searchSeconds.value_or(INFINITY));
    m_candidateTile->setFigure(qt(formatCount(candidates)), qt("on " + counted(config.cluster.gpus(), "rank")));
    m_removedTile->setFigure(qt(formatCount(totalRemoved(preview.space))),
                             qt("by " + counted(std::ssize(preview.space.removals), "rule")));
    m_trialTile->setFigure(qt("at most " + formatCount(trials)), qt("limited to " + formatDuration(longest)));
}

} // namespace shardtune::ui
