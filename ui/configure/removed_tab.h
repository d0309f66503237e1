#pragma once

#include "ui/common/background.h"
#include "ui/common/row_model.h"
#include "ui/configure/preview.h"

#include <QWidget>

class QLineEdit;

namespace shardtune::ui {

class Notice;
class Table;

/// The rules that removed anything, and the answer to "why is this strategy missing?".
class RemovedTab : public QWidget {
public:
    RemovedTab();

    void showPreview(const Preview& preview);

private:
    void answer();

    RowModel<RuleTally> m_rules;
    Table* m_table;
    QLineEdit* m_question;
    Notice* m_answer;
    std::optional<Config> m_config;
    Background m_background;
};

} // namespace shardtune::ui
