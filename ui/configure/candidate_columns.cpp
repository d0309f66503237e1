#include "ui/configure/candidate_columns.h"

#include "engine/core/text.h"
#include "engine/core/units.h"
#include "ui/common/cells.h"
#include "ui/common/qt_text.h"

#include <memory>

namespace shardtune::ui {
namespace {

std::vector<Column<CandidateRow>> predictionColumns(const std::shared_ptr<const CostModel>& model,
                                                    std::optional<double> tokenBudget)
{
    const auto speed = [model](const CandidateRow& row) {
        Cell cell = figureCell(model->tokensPerSecond(row.stepSeconds), formatFigure);
        if (const auto caveats = model->caveatsOf(row.strategy); !caveats.empty()) {
            cell.text.prepend("~");
            cell.toolTip = qt("Outside what was validated: " + join(caveats, ", "));
        }
        return cell;
    };
    std::vector<Column<CandidateRow>> columns = {
        {{"Strategy"}, [](const CandidateRow& row) { return textCell(describe(row.strategy)); }},
        {{"tokens/s", true, "Predicted. ~ marks a figure outside what the cost model was validated on"}, speed},
        {{"Memory", true, "Predicted, on the fullest rank"},
         [](const CandidateRow& row) { return figureCell(row.memoryMib, formatMemory); }},
        {{"Fits", true, "The predicted chance"},
         [](const CandidateRow& row) { return figureCell(row.fitChance, formatShare); }},
    };
    if (model->setting().machine.hasNominalPeak) {
        columns.push_back({{"MFU", true, "Predicted"}, [model](const CandidateRow& row) {
                               return figureCell(model->mfu(row.stepSeconds), formatShare);
                           }});
    }
    if (tokenBudget) {
        columns.push_back({{"Days", true, "Predicted, for the config's token_budget"},
                           [model, tokens = *tokenBudget](const CandidateRow& row) {
                               return figureCell(tokens / model->tokensPerSecond(row.stepSeconds) / (24 * 3600),
                                                 formatFigure);
                           }});
    }
    return columns;
}

} // namespace

std::vector<CandidateRow> candidateRows(const Preview& preview)
{
    std::vector<CandidateRow> rows;
    rows.reserve(preview.space.candidates.size());
    for (const Strategy& strategy : preview.space.candidates) {
        const Estimate estimate = preview.outlook ? preview.outlook->estimates[rows.size()] : Estimate();
        rows.push_back({strategy, estimate.stepSeconds, estimate.memory.total() / kBytesPerMib, estimate.fitChance});
    }
    return rows;
}

std::vector<Column<CandidateRow>> candidateColumns(const Preview& preview)
{
    if (preview.outlook) {
        return predictionColumns(preview.outlook->model, preview.config->tokenBudget);
    }
    std::vector<Column<CandidateRow>> columns;
    for (const StrategyColumn& column : columnsFor(preview.space.candidates)) {
        const bool isNumeric = column.dimension != nullptr && column.dimension->kind == DimensionKind::Count;
        columns.push_back({{qt(column.term), isNumeric, qt(column.label)},
                           [column](const CandidateRow& row) { return settingCell(column, row.strategy); }});
    }
    return columns;
}

} // namespace shardtune::ui
