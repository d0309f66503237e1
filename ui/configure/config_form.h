#pragma once

#include "engine/config/config.h"
#include "ui/configure/form_fields.h"

#include <QScrollArea>

class QGridLayout;
class QLineEdit;

namespace shardtune::ui {

class ConfigDraft;

/// The common settings of a config as fields. It touches only the keys that the user edits.
class ConfigForm : public QScrollArea {
public:
    explicit ConfigForm(ConfigDraft& draft);

    /// Marks the field that holds this key, and no other.
    void markMistake(const std::string& key);

    /// As the grey text of the fields that a preset or a Hugging Face file fills.
    void showInheritedSizes(const ModelSettings& model);

private:
    struct Editor {
        FormField field;
        QWidget* widget;
    };

    void addSection(QGridLayout& grid, const FormSection& section);
    QWidget* makeEditor(const FormField& field);
    void store(const FormField& field, const QString& text);
    void load();

    ConfigDraft& m_draft;
    std::vector<Editor> m_editors;
    QLineEdit* m_workingFolder;
};

} // namespace shardtune::ui
