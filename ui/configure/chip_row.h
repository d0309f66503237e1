#pragma once

#include "ui/configure/value_counts.h"

#include <QWidget>

class QAbstractButton;

namespace shardtune::ui {

class ConfigDraft;

/// A dimension's values as chips that switch them on and off, each with the number of candidates that it keeps.
class ChipRow : public QWidget {
public:
    /// Tab leads from `field` to the chips.
    ChipRow(const Dimension& dimension, ConfigDraft& draft, QWidget* field);

    void showCounts(const ValueCounts& counts);

private:
    void toggle(std::size_t index);

    const Dimension& m_dimension;
    ConfigDraft& m_draft;
    QWidget* m_lastInTabOrder;
    std::vector<ValueCount> m_values;
    std::vector<QAbstractButton*> m_chips;
};

} // namespace shardtune::ui
