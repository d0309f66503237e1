#pragma once

#include <QWidget>

class QComboBox;
class QFormLayout;
class QLineEdit;

namespace shardtune::ui {

/// What to measure. It shows only the fields that the chosen kind of benchmark uses.
class BenchmarkForm : public QWidget {
public:
    BenchmarkForm();

    /// For `shardtune-cli comm bench`, which checks them.
    QStringList arguments() const;
    /// Whether the benchmark takes its cluster and model from the config under Configure.
    bool needsConfig() const;

private:
    QLineEdit* addLine(const QString& label, const QString& placeholder, const QString& toolTip);
    QComboBox* addChoice(const QString& label, const QStringList& choices);
    void showFieldsOfKind();

    QFormLayout* m_layout;
    QComboBox* m_kind;
    QLineEdit* m_ranks;
    QComboBox* m_collective;
    QComboBox* m_type;
    QLineEdit* m_smallest;
    QLineEdit* m_largest;
    QLineEdit* m_strategy;
    QLineEdit* m_sweep;
};

} // namespace shardtune::ui
