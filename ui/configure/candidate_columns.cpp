#include "ui/configure/candidate_columns.h"

#include "engine/base/text.h"
#include "engine/report/candidate_tables.h"
#include "engine/report/prediction_tables.h"
#include "ui/common/cells.h"
#include "ui/common/qt_text.h"

#include <memory>

namespace shardtune::ui {
namespace {

std::vector<Column<int>> predictedColumns(const std::shared_ptr<const Ranking>& ranking)
{
    const std::shared_ptr<const RankedCandidates>& ranked = ranking->ranked;
    const std::optional<double> tokenBudget = ranking->preview->config->tokenBudget;
    const auto predictions =
        through<int>(predictionColumns(tokenBudget), [ranked](int row) { return pricedAt(*ranked, row); });
    const auto markCaveats = [ranked](int row, Cell cell) {
        if (const auto caveats = ranked->model->caveatsOf(ranked->candidateAt(row)); !caveats.empty()) {
            cell.text.prepend("~");
            cell.toolTip += qt("\nOutside what was validated: " + join(caveats, ", "));
        }
        return cell;
    };
    std::vector<Column<int>> columns = {
        shownColumn(through<int>(strategyColumn(), [ranked](int row) { return ranked->candidateAt(row); })),
        shownPrediction(predictions, "predicted_tokens_per_s", false, markCaveats),
        shownPrediction(predictions, "predicted_memory_gib", false),
        shownColumn(predictions, "fit_chance"),
    };
    // A long pipeline layout must not push the figures out of a window of 1280 pixels.
    columns.front().heading.widest = 320;
    if (ranked->model->inputs().machine.hasNominalPeak) {
        columns.push_back(shownPrediction(predictions, "predicted_mfu", false));
    }
    if (tokenBudget) {
        columns.push_back(shownPrediction(predictions, "predicted_days", false));
    }
    return columns;
}

} // namespace

std::vector<Column<int>> candidateColumns(const std::shared_ptr<const Ranking>& ranking)
{
    if (ranking->ranked) {
        return predictedColumns(ranking);
    }
    std::vector<Column<int>> columns;
    for (const StrategyColumn& setting : columnsFor(ranking->candidates())) {
        columns.push_back(shownColumn(
            through<int>(settingColumn(setting), [ranking](int row) { return ranking->candidateAt(row); }),
            [ranking, setting](int row, const Cell&) { return settingCell(setting, ranking->candidateAt(row)); }));
    }
    return columns;
}

} // namespace shardtune::ui
