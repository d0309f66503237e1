#include "ui/configure/preview_panel.h"

#include "engine/core/text.h"
#include "engine/core/units.h"
#include "ui/common/cells.h"
#include "ui/common/chart.h"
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

PreviewPanel::PreviewPanel() : m_chart(new Chart("Outlook"))
{
    auto* tiles = new QHBoxLayout;
    tiles->addWidget(m_candidateTile, 3);
    tiles->addWidget(m_favouriteTile, 5);
    tiles->addWidget(m_trialTile, 3);

    auto* chartWithBasis = new QWidget;
    auto* chartLayout = new QVBoxLayout(chartWithBasis);
    chartLayout->setContentsMargins(0, 0, 0, 0);
    chartLayout->addWidget(m_chart, 1);
    chartLayout->addWidget(m_basis);
    m_chartCard = new Card(chartWithBasis, "Predicted speed against memory");

    auto* tabs = new QTabWidget;
    tabs->addTab(new Table(&m_candidates, "Candidate list"), "Candidates, in search order");
    tabs->addTab(new Table(&m_removals, "Removal list"), "Removed, by rule");
    tabs->addTab(m_command, "First command");
    m_notice->setObjectName("Config notice");

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(kGap);
    layout->addLayout(tiles);
    layout->addWidget(m_notice);
    layout->addWidget(makeSplitter(Qt::Vertical, {m_chartCard, new Card(tabs)}, {6, 5}), 1);
}

void PreviewPanel::showPreview(const Preview& preview)
{
    showTiles(preview);
    if (preview.error.empty()) {
        m_notice->showWarning(qt(join(preview.warnings, "\n")));
    } else if (preview.errorKey == "command" && preview.config && !preview.config->trainer &&
               preview.config->launch.command.empty()) {
        // A config for planning alone is no mistake.
        m_notice->showWarning(
            qt(trimmed("To start this plan, give it a command under Launch.\n" + join(preview.warnings, "\n"))));
    } else {
        m_notice->showError(qt(trimmed(preview.error + '\n' + join(preview.warnings, "\n"))));
    }

    showChart(preview);
    m_candidates.reset(candidateColumns(preview), candidateRows(preview));
    m_removals.reset(removalColumns(totalRemoved(preview.space)), preview.space.removals);
    m_command->setPlainText(qt(preview.commandLine));
}

void PreviewPanel::showChart(const Preview& preview)
{
    m_chart->setPlot(preview.outlook ? preview.plot
                                     : Plot{.emptyText = preview.space.candidates.empty()
                                                             ? "Shown once the config is valid"
                                                             : "Name a GPU and the model's sizes to see predictions"});
    m_chartCard->setSubtitle(preview.outlook ? qt(preview.outlook->model->setting().machine.gpuName) : QString());
    m_basis->setLine(preview.outlook ? qt(guessworkOf(preview.outlook->model->setting())) : QString());
    m_basis->setVisible(!m_basis->line().isEmpty());
}

void PreviewPanel::showTiles(const Preview& preview)
{
    if (!preview.config) {
        for (Tile* tile : {m_candidateTile, m_favouriteTile, m_trialTile}) {
            tile->setFigure(kUnknown, "once the config is valid");
        }
        return;
    }
    const Config& config = *preview.config;
    const std::int64_t candidates = std::ssize(preview.space.candidates);
    const std::int64_t trials = std::min<std::int64_t>(candidates, config.search.taskLimit);
    const double longest =
        std::min(static_cast<double>(trials) * config.limits.seconds, config.search.searchSeconds.value_or(INFINITY));
    const std::optional<Outlook>& outlook = preview.outlook;
    const std::string fitting =
        outlook ? formatCount(std::ranges::count_if(outlook->estimates, &Estimate::fits)) + " fit, " : "";
    m_candidateTile->setFigure(qt(formatCount(candidates)),
                               qt(concat(fitting, formatCount(totalRemoved(preview.space)), " removed")));
    if (outlook && outlook->favourite) {
        const double seconds = outlook->estimates[*outlook->favourite].stepSeconds;
        m_favouriteTile->setFigure(qt(formatFigure(outlook->model->tokensPerSecond(seconds)) + " tokens/s"),
                                   qt(describe(outlook->candidates[*outlook->favourite])));
    } else {
        m_favouriteTile->setFigure(kUnknown, outlook ? "none is likely to fit" : "needs a GPU and the model's sizes");
    }
    if (config.search.algorithm == Algorithm::Guided) {
        m_trialTile->setFigure("guided", qt(concat("ends by itself, or at ", config.search.taskLimit)));
    } else {
        m_trialTile->setFigure(qt("at most " + formatCount(trials)), qt("limited to " + formatDuration(longest)));
    }
}

} // namespace shardtune::ui
