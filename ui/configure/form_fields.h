#pragma once

#include "ui/configure/field_text.h"

#include <QStringList>

#include <vector>

namespace shardtune::ui {

struct FormField {
    /// The dotted key in the config.
    std::string path;
    QString label;
    /// What holds while the field is empty.
    QString fallback;
    FieldSyntax syntax = FieldSyntax::Scalar;
    /// If any, the field is a list to choose from.
    QStringList choices;
    /// It takes a whole row.
    bool isWide = false;
};

struct FormSection {
    QString title;
    QString hint;
    std::vector<FormField> fields;
};

/// The settings that the form shows. The text view reaches the rest.
std::vector<FormSection> formSections();

} // namespace shardtune::ui
