#include "ui/configure/field_grid.h"

#include "ui/common/theme.h"
#include "ui/common/widgets.h"
#include "ui/configure/chip_row.h"
#include "ui/configure/field_editor.h"

#include <QGridLayout>

namespace shardtune::ui {
namespace {

/// Two fields stand side by side, each a label and an editor.
constexpr int kGridColumns = 4;
/// Below each row of fields is one for a mistake.
constexpr int kRowsPerField = 2;
constexpr int kRangeWidth = 80;

} // namespace

FieldGrid::FieldGrid(const std::vector<FormField>& fields, ConfigDraft& draft, int labelWidth)
    : m_grid(new QGridLayout(this)), m_mistake(makeLabel({}, "mistake"))
{
    m_grid->setContentsMargins({});
    m_grid->setHorizontalSpacing(kGap);
    m_grid->setVerticalSpacing(kGap / 2);
    m_grid->setColumnMinimumWidth(0, labelWidth);
    m_grid->setColumnStretch(1, 1);
    m_grid->setColumnStretch(3, 1);
    m_mistake->setParent(this);
    m_mistake->setWordWrap(true);
    m_mistake->setMinimumWidth(1);
    m_mistake->hide();

    int row = -kRowsPerField;
    int column = kGridColumns;
    QString group;
    for (const FormField& field : fields) {
        if (std::exchange(group, field.group) != field.group) {
            row += kRowsPerField;
            QLabel* title = makeLabel(group, "heading");
            title->setContentsMargins(0, kGap / 2, 0, 0);
            m_grid->addWidget(title, row, 0, 1, kGridColumns);
        }
        if (field.isWide || column == kGridColumns) {
            row += kRowsPerField;
            column = 0;
        }
        auto* editor = new FieldEditor(field, draft);
        m_editors.emplace_back(editor, row);
        QWidget* placed = editor->widget();
        if (const Dimension* dimension = findDimension(field.path)) {
            editor->widget()->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
            editor->widget()->setFixedWidth(kRangeWidth);
            placed = makeRow({editor->widget(), m_chips.emplace_back(new ChipRow(*dimension, draft, placed))}, 1);
            placed->layout()->setAlignment(editor->widget(), Qt::AlignTop);
            m_chips.back()->layout()->setContentsMargins(0, 2, 0, 0);
        }
        place(row, column, field.label, placed, field.isWide ? kGridColumns - 1 : 1);
        column += field.isWide ? kGridColumns : 2;
    }
}

void FieldGrid::addRow(const QString& label, QWidget* editor)
{
    editor->setAccessibleName(label);
    place(m_grid->rowCount() + 1, 0, label, editor, kGridColumns - 1);
}

void FieldGrid::place(int row, int column, const QString& label, QWidget* editor, int columns)
{
    QLabel* caption = makeLabel(label, "muted");
    caption->setContentsMargins(column > 0 ? kGap : 0, 5, 0, 0);
    m_grid->addWidget(caption, row, column, Qt::AlignTop);
    m_grid->addWidget(editor, row, column + 1, 1, columns);
}

void FieldGrid::markMistake(const std::string& key, const QString& message)
{
    bool isHere = false;
    for (const auto& [editor, row] : m_editors) {
        restyle(editor->widget(), "invalid", editor->field().holds(key));
        if (editor->field().holds(key)) {
            isHere = true;
            m_grid->addWidget(m_mistake, row + 1, 1, 1, kGridColumns - 1);
        }
    }
    m_mistake->setObjectName(isHere ? "Mistake" : "");
    m_mistake->setText(message);
    m_mistake->setVisible(isHere);
}

std::vector<QWidget*> FieldGrid::editors() const
{
    std::vector<QWidget*> widgets;
    for (const auto& [editor, row] : m_editors) {
        widgets.push_back(editor->widget());
    }
    return widgets;
}

void FieldGrid::showCounts(const ValueCounts& counts)
{
    for (ChipRow* chips : m_chips) {
        chips->showCounts(counts);
    }
}

void FieldGrid::setFallback(const std::string& path, const QString& text)
{
    for (const auto& [editor, row] : m_editors) {
        if (editor->field().path == path) {
            editor->setFallback(text.isEmpty() ? editor->field().fallback : text);
        }
    }
}

} // namespace shardtune::ui
