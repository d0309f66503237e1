#include "ui/configure/config_form.h"

#include "engine/config/document.h"
#include "ui/common/qt_text.h"
#include "ui/common/theme.h"
#include "ui/common/widgets.h"
#include "ui/configure/config_draft.h"

#include <QComboBox>
#include <QGridLayout>
#include <QLineEdit>
#include <QWheelEvent>

#include <map>

namespace shardtune::ui {
namespace {

/// Two fields stand side by side, each a label and an editor.
constexpr int kGridColumns = 4;

/// Scrolling through the form must not change the settings that pass under the pointer.
class ChoiceBox final : public QComboBox {
protected:
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

/// `"gpu": "T4"` is short for `"gpu": {"preset": "T4"}`, and likewise for the launcher and the framework. The form
/// works on the long form.
Json withShorthandExpanded(Json document, std::string_view path)
{
    for (const auto& [section, key] :
         {std::pair("gpu", "preset"), std::pair("launcher", "name"), std::pair("framework", "preset")}) {
        if (path.starts_with(std::string(section) + '.') && document.contains(section) &&
            document[section].is_string()) {
            document[section] = Json{{key, document[section]}};
        }
    }
    return document;
}

void showChoice(QComboBox& box, const QString& text)
{
    if (!text.isEmpty() && box.findText(text, Qt::MatchFixedString) < 0) {
        box.addItem(text);
    }
    box.setCurrentIndex(text.isEmpty() ? 0 : box.findText(text, Qt::MatchFixedString));
}

void placeField(QGridLayout& grid, int row, int column, const QString& label, QWidget* editor, bool wide)
{
    QLabel* caption = makeLabel(label, "muted");
    caption->setBuddy(editor);
    caption->setContentsMargins(column > 0 ? kGap : 0, 0, 0, 0);
    editor->setAccessibleName(label);
    editor->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    editor->setMinimumWidth(96);
    grid.addWidget(caption, row, column);
    grid.addWidget(editor, row, column + 1, 1, wide ? kGridColumns - 1 : 1);
}

} // namespace

ConfigForm::ConfigForm(ConfigDraft& draft) : m_draft(draft), m_workingFolder(new QLineEdit)
{
    auto* form = new QWidget;
    form->setObjectName("form");
    auto* grid = new QGridLayout(form);
    grid->setContentsMargins(kGap / 2, 0, kGap, kGap);
    grid->setHorizontalSpacing(kGap);
    grid->setVerticalSpacing(kGap / 2);
    grid->setColumnStretch(1, 1);
    grid->setColumnStretch(3, 1);
    for (const FormSection& section : formSections()) {
        addSection(*grid, section);
    }
    placeField(*grid, grid->rowCount(), 0, "Working folder", m_workingFolder, true);
    m_workingFolder->setToolTip("Trials run here, and the config's relative paths start from here.");
    grid->setRowStretch(grid->rowCount(), 1);
    setWidget(form);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setMinimumWidth(form->minimumSizeHint().width() + 2 * kGap);

    connect(m_workingFolder, &QLineEdit::textEdited, this,
            [this](const QString& text) { m_draft.setWorkingFolder(pathOf(text), this); });
    connect(&draft, &ConfigDraft::changed, this, [this](const QObject* editor) {
        if (editor != this) {
            load();
        }
    });
}

void ConfigForm::addSection(QGridLayout& grid, const FormSection& section)
{
    auto* header = new QHBoxLayout;
    auto* hint = new ElidedLabel("caption");
    hint->setLine(section.hint);
    header->setContentsMargins(0, kGap + kGap / 2, 0, 0);
    header->addWidget(makeLabel(section.title, "heading"));
    header->addSpacing(kGap);
    header->addWidget(hint, 1);
    int row = grid.rowCount();
    grid.addLayout(header, row, 0, 1, kGridColumns);

    int column = kGridColumns;
    for (const FormField& field : section.fields) {
        const bool wide = field.isWide;
        if (wide || column == kGridColumns) {
            ++row;
            column = 0;
        }
        QWidget* editor = makeEditor(field);
        editor->setObjectName(qt(field.path));
        editor->setToolTip(qt(field.path));
        placeField(grid, row, column, field.label, editor, wide);
        m_editors.push_back({field, editor});
        column += wide ? kGridColumns : 2;
    }
}

QWidget* ConfigForm::makeEditor(const FormField& field)
{
    if (field.choices.isEmpty()) {
        auto* line = new QLineEdit;
        line->setPlaceholderText(field.fallback);
        connect(line, &QLineEdit::textEdited, this, [this, field](const QString& text) { store(field, text); });
        return line;
    }
    auto* box = new ChoiceBox;
    box->setFocusPolicy(Qt::StrongFocus);
    box->addItem("(" + field.fallback + ")");
    box->addItems(field.choices);
    connect(box, &QComboBox::activated, this,
            [this, field, box](int index) { store(field, index > 0 ? box->itemText(index) : QString()); });
    return box;
}

void ConfigForm::store(const FormField& field, const QString& text)
{
    m_draft.replace(withShorthandExpanded(m_draft.document(), field.path), this);
    m_draft.set(field.path, valueOfField(text, field.syntax), this);
}

void ConfigForm::load()
{
    for (const auto& [field, widget] : m_editors) {
        const Json document = withShorthandExpanded(m_draft.document(), field.path);
        const Json* value = findValue(document, field.path);
        const QString text = value != nullptr ? textOfField(*value, field.syntax) : QString();
        if (auto* line = qobject_cast<QLineEdit*>(widget)) {
            line->setText(text);
            line->setCursorPosition(0);
        } else {
            showChoice(*qobject_cast<QComboBox*>(widget), text);
        }
    }
    m_workingFolder->setText(qtPath(m_draft.workingFolder()));
}

void ConfigForm::showInheritedSizes(const ModelSettings& model)
{
    const std::map<std::string, std::optional<int>> sizes = {{"model_cfg.num_layers", model.layers},
                                                             {"model_cfg.hidden_size", model.hiddenSize},
                                                             {"model_cfg.num_attention_heads", model.attentionHeads},
                                                             {"model_cfg.vocab_size", model.vocabularySize}};
    for (const auto& [field, widget] : m_editors) {
        if (const auto size = sizes.find(field.path); size != sizes.end()) {
            auto& line = *qobject_cast<QLineEdit*>(widget);
            line.setPlaceholderText(size->second && line.text().isEmpty() ? QString::number(*size->second)
                                                                          : field.fallback);
        }
    }
}

void ConfigForm::markMistake(const std::string& key)
{
    for (const auto& [field, widget] : m_editors) {
        const bool holdsKey =
            key == field.path || key.starts_with(field.path + '.') || key.starts_with(field.path + '[');
        restyle(widget, "invalid", holdsKey);
    }
}

} // namespace shardtune::ui
