#include "ui/configure/config_form.h"

#include "ui/common/qt_text.h"
#include "ui/common/theme.h"
#include "ui/common/widgets.h"
#include "ui/configure/config_draft.h"
#include "ui/configure/field_grid.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QToolButton>

#include <algorithm>
#include <utility>

namespace shardtune::ui {
namespace {

constexpr int kCommonLabelWidth = 120;

bool holdsKey(const std::vector<FormField>& fields, const std::string& key)
{
    return std::ranges::any_of(fields, [&](const FormField& field) { return field.holds(key); });
}

} // namespace

ConfigForm::ConfigForm(ConfigDraft& draft) : m_draft(draft), m_workingFolder(new QLineEdit)
{
    auto* form = new QWidget;
    form->setProperty("role", "surface");
    m_sections = new QVBoxLayout(form);
    m_sections->setContentsMargins(kGap / 2, 0, kGap, kGap);
    m_sections->setSpacing(kGap / 2);
    for (const FormSection& section : formSections()) {
        addSection(section);
    }
    m_grids.back()->addRow("Working folder", m_workingFolder);
    m_workingFolder->setObjectName("Working folder");
    m_workingFolder->setToolTip("Trials run here, and the config's relative paths start from here.");
    m_sections->addStretch();
    setAccessibleName("Settings");
    setFocusPolicy(Qt::NoFocus);
    setWidget(form);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setMinimumWidth(460);

    connect(m_workingFolder, &QLineEdit::textEdited, this,
            [this](const QString& text) { m_draft.setWorkingFolder(pathOf(text), this); });
    connect(&draft, &ConfigDraft::changed, this, &ConfigForm::showDraft);
}

void ConfigForm::addSection(const FormSection& section)
{
    auto* hint = new ElidedLabel("caption");
    hint->setLine(section.hint);
    QWidget* header = makeRow({makeLabel(section.title, "heading"), hint}, 1);
    if (section.title == "Model") {
        QPushButton* fromFile = makeButton("Import from Hugging Face…", "Import a model", "link");
        fromFile->setToolTip("Take the sizes from a model's config.json");
        connect(fromFile, &QPushButton::clicked, this, &ConfigForm::modelImportRequested);
        header->layout()->addWidget(fromFile);
    }
    m_sections->addSpacing(kGap / 2);
    m_sections->addWidget(header);
    m_sections->addWidget(m_grids.emplace_back(new FieldGrid(section.fields, m_draft, kCommonLabelWidth)));

    Fold& fold = m_folds.emplace_back(Fold{section.further, new QToolButton});
    fold.button->setObjectName("More " + section.title);
    fold.button->setProperty("role", "link");
    fold.button->setCheckable(true);
    m_sections->addWidget(fold.button);
    connect(fold.button, &QToolButton::toggled, this, [this, &fold](bool open) { unfold(fold, open); });
}

void ConfigForm::unfold(Fold& fold, bool open)
{
    if (fold.grid == nullptr) {
        fold.grid = m_grids.emplace_back(new FieldGrid(fold.fields, m_draft, kCommonLabelWidth));
        m_sections->insertWidget(m_sections->indexOf(fold.button) + 1, fold.grid);
        QWidget* before = fold.button;
        for (QWidget* field : fold.grid->editors()) {
            setTabOrder(std::exchange(before, field), field);
        }
        fold.grid->showCounts(m_counts);
    }
    fold.grid->setVisible(open);
    showDraft(this);
}

void ConfigForm::showDraft(const QObject* editor)
{
    if (editor != this) {
        m_workingFolder->setText(qtPath(m_draft.workingFolder()));
    }
    for (const Fold& fold : m_folds) {
        const auto set = std::ranges::count_if(
            fold.fields, [&](const FormField& field) { return !m_draft.valueAt(field.path).is_null(); });
        const QString more = QString("▸ %1 more").arg(fold.fields.size());
        fold.button->setText(fold.button->isChecked() ? "▾ Fewer"
                                                      : more + (set > 0 ? QString(", %1 set").arg(set) : QString()));
    }
}

void ConfigForm::showPreview(const Preview& preview)
{
    for (const Fold& fold : m_folds) {
        if (holdsKey(fold.fields, preview.errorKey)) {
            fold.button->setChecked(true);
        }
    }
    if (preview.config) {
        m_counts = preview.valueCounts;
    }
    for (FieldGrid* grid : m_grids) {
        grid->markMistake(preview.isPlanOnly ? "" : preview.errorKey, qt(preview.errorProblem));
        grid->showCounts(m_counts);
        if (!preview.config) {
            continue;
        }
        const ModelSettings& model = preview.config->model;
        const std::map<std::string, std::optional<int>> sizes = {{"num_layers", model.layers},
                                                                 {"hidden_size", model.hiddenSize},
                                                                 {"num_attention_heads", model.attentionHeads},
                                                                 {"vocab_size", model.vocabularySize},
                                                                 {"intermediate_size", model.intermediateSize},
                                                                 {"num_key_value_heads", model.keyValueHeads},
                                                                 {"num_experts", model.experts}};
        for (const auto& [key, size] : sizes) {
            const bool isInherited = size && m_draft.valueAt("model_cfg." + key).is_null();
            grid->setFallback("model_cfg." + key, isInherited ? QString::number(*size) : QString());
        }
    }
}

} // namespace shardtune::ui
