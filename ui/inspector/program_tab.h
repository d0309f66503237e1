#pragma once

#include "ui/common/background.h"
#include "ui/common/row_model.h"
#include "ui/inspector/inspection.h"

#include <QWidget>

class QSpinBox;

namespace shardtune::ui {

class ElidedLabel;
class Table;

/// The operations that one rank runs.
class ProgramTab : public QWidget {
    Q_OBJECT

public:
    ProgramTab();

    void showInspection(const Inspection& inspection);
    void setRank(int rank);

signals:
    void rankChosen(int rank);

protected:
    void showEvent(QShowEvent* event) override;

private:
    struct Line {
        QString place;
        QString operation;
    };

    void list();

    RowModel<Line> m_lines;
    Table* m_table;
    QSpinBox* m_rank;
    ElidedLabel* m_schedule;
    std::optional<Job> m_job;
    Background m_background;
};

} // namespace shardtune::ui
