#pragma once

#include <QAbstractTableModel>
#include <QIcon>

#include <functional>
#include <optional>
#include <vector>

namespace shardtune::ui {

/// What a cell sorts by: a number wherever it shows one.
inline constexpr int kSortRole = Qt::UserRole;
/// The length, from 0 to 1, of a bar behind the text.
inline constexpr int kBarRole = Qt::UserRole + 1;

struct Cell {
    QString text;
    std::optional<double> number;
    QIcon icon;
    QString toolTip;
    std::optional<double> bar;
};

struct Heading {
    QString title;
    bool numeric = false;
    QString toolTip;
};

/// The index bookkeeping of a flat table.
class CellModel : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

protected:
    virtual Cell cellAt(int row, int column) const = 0;
    void setHeadings(std::vector<Heading> headings) { m_headings = std::move(headings); }

private:
    std::vector<Heading> m_headings;
};

template <typename Row>
struct Column {
    Heading heading;
    std::function<Cell(const Row&)> cell;
};

/// A table of plain values, described by its columns alone.
template <typename Row>
class RowModel final : public CellModel {
public:
    using CellModel::CellModel;

    void reset(std::vector<Column<Row>> columns, std::vector<Row> rows)
    {
        beginResetModel();
        m_columns = std::move(columns);
        m_rows = std::move(rows);
        std::vector<Heading> headings;
        for (const Column<Row>& column : m_columns) {
            headings.push_back(column.heading);
        }
        setHeadings(std::move(headings));
        endResetModel();
    }

    /// For a list that changes in place and grows at its end: selections and scroll positions stay.
    void update(std::vector<Row> rows)
    {
        const int before = rowCount();
        const int after = static_cast<int>(rows.size());
        if (after < before) {
            reset(m_columns, std::move(rows));
            return;
        }
        if (after > before) {
            beginInsertRows({}, before, after - 1);
        }
        m_rows = std::move(rows);
        if (after > before) {
            endInsertRows();
        }
        if (before > 0) {
            emit dataChanged(index(0, 0), index(before - 1, columnCount() - 1));
        }
    }

    const std::vector<Row>& rows() const { return m_rows; }
    int rowCount(const QModelIndex& parent = {}) const override
    {
        return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
    }

private:
    Cell cellAt(int row, int column) const override { return m_columns[column].cell(m_rows[row]); }

    std::vector<Column<Row>> m_columns;
    std::vector<Row> m_rows;
};

} // namespace shardtune::ui
