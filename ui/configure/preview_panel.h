#pragma once

#include "ui/common/row_model.h"
#include "ui/common/widgets.h"
#include "ui/configure/preview.h"

namespace shardtune::ui {

/// The right half of Configure: how many candidates there are, which, what was removed, and the first command.
class PreviewPanel : public QWidget {
public:
    PreviewPanel();

    void showPreview(const Preview& preview);
    Notice& notice() { return *m_notice; }

private:
    void showTiles(const Preview& preview);

    Tile* m_candidateTile = new Tile("Candidates");
    Tile* m_removedTile = new Tile("Removed by rules");
    Tile* m_trialTile = new Tile("Trials");
    Notice* m_notice = new Notice;
    RowModel<Strategy> m_candidates;
    RowModel<RuleTally> m_removals;
    QPlainTextEdit* m_command = makeTextView("Command");
};

} // namespace shardtune::ui
