#pragma once

#include "ui/common/row_model.h"
#include "ui/common/widgets.h"
#include "ui/configure/candidate_columns.h"
#include "ui/configure/preview.h"

namespace shardtune::ui {

class Chart;

/// The right half of Configure: the candidates with their predictions, what was removed, and the first command.
class PreviewPanel : public QWidget {
public:
    PreviewPanel();

    void showPreview(const Preview& preview);
    Notice& notice() { return *m_notice; }

private:
    void showTiles(const Preview& preview);
    void showChart(const Preview& preview);

    Tile* m_candidateTile = new Tile("Candidates");
    Tile* m_favouriteTile = new Tile("Predicted best");
    Tile* m_trialTile = new Tile("Trials");
    Notice* m_notice = new Notice;
    Chart* m_chart;
    Card* m_chartCard;
    ElidedLabel* m_basis = new ElidedLabel("caption");
    RowModel<CandidateRow> m_candidates;
    RowModel<RuleTally> m_removals;
    QPlainTextEdit* m_command = makeTextView("Command");
};

} // namespace shardtune::ui
