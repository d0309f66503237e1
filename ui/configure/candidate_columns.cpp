#include "ui/configure/candidate_columns.h"

#include "engine/core/text.h"
#include "engine/core/units.h"
#include "ui/common/cells.h"
#include "ui/common/qt_text.h"

#include <memory>

namespace shardtune::ui {
namespace {

std::vector<Column<int>> predictionColumns(const std::shared_ptr<const Ranking>& ranking)
{
    const std::shared_ptr<const Outlook>& outlook = ranking->outlook;
    const auto speedOf = [outlook](int row) {
        return outlook->model->tokensPerSecond(outlook->estimateAt(row).stepSeconds);
    };
    const auto speed = [outlook, speedOf](int row) {
        Cell cell = figureCell(speedOf(row), formatFigure);
        if (const auto caveats = outlook->model->caveatsOf(outlook->candidateAt(row)); !caveats.empty()) {
            cell.text.prepend("~");
            cell.toolTip = qt("Outside what was validated: " + join(caveats, ", "));
        }
        return cell;
    };
    std::vector<Column<int>> columns = {
        {{"Strategy"}, [outlook](int row) { return textCell(describe(outlook->candidateAt(row))); }},
        {{"tokens/s", true, "Predicted. ~ marks a figure outside what the cost model was validated on"}, speed},
        {{"Memory", true, "Predicted, on the fullest rank"},
         [outlook](int row) {
             return figureCell(outlook->estimateAt(row).memory.total() / kBytesPerMib, formatMemory);
         }},
        {{"Fits", true, "The predicted chance"},
         [outlook](int row) { return figureCell(outlook->estimateAt(row).fitChance, formatShare); }},
    };
    if (outlook->model->setting().machine.hasNominalPeak) {
        columns.push_back({{"MFU", true, "Predicted"}, [outlook](int row) {
                               return figureCell(outlook->model->mfu(outlook->estimateAt(row).stepSeconds),
                                                 formatShare);
                           }});
    }
    if (const auto tokens = ranking->preview->config->tokenBudget) {
        columns.push_back({{"Days", true, "Predicted, for the config's token_budget"}, [speedOf, tokens](int row) {
                               return figureCell(*tokens / speedOf(row) / (24 * 3600), formatFigure);
                           }});
    }
    return columns;
}

} // namespace

std::vector<Column<int>> candidateColumns(const std::shared_ptr<const Ranking>& ranking)
{
    if (ranking->outlook) {
        return predictionColumns(ranking);
    }
    std::vector<Column<int>> columns;
    for (const StrategyColumn& column : columnsFor(ranking->candidates())) {
        const bool isNumeric = column.dimension != nullptr && column.dimension->kind == DimensionKind::Count;
        columns.push_back({{qt(column.term), isNumeric, qt(column.label)},
                           [ranking, column](int row) { return settingCell(column, ranking->candidateAt(row)); }});
    }
    return columns;
}

} // namespace shardtune::ui
