#pragma once

#include <QTableView>

class QSortFilterProxyModel;

namespace shardtune::ui {

/// The one kind of table: it sorts by value, selects whole rows, and copies them with Ctrl+C.
/// Rows are counted as in the model, however they are sorted.
class Table : public QTableView {
public:
    Table(QAbstractItemModel* rows, const QString& name);

    std::vector<int> selectedRows() const;
    void selectRows(const std::vector<int>& rows);
    int rowOf(const QModelIndex& shown) const;

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void fitColumns(bool mayShrink);

    QSortFilterProxyModel* m_sorted;
};

} // namespace shardtune::ui
