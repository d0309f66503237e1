#include "ui/common/table.h"

#include "ui/common/row_model.h"
#include "ui/common/theme.h"

#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QKeyEvent>
#include <QPainter>
#include <QSortFilterProxyModel>
#include <QStyledItemDelegate>

#include <algorithm>

namespace shardtune::ui {
namespace {

/// Underlines a figure with a bar in proportion to it.
class BarDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        QStyleOptionViewItem wholeRow = option;
        wholeRow.state &= ~QStyle::State_HasFocus;
        QStyledItemDelegate::paint(painter, wholeRow, index);
        const QRectF room = QRectF(option.rect).adjusted(kGap, option.rect.height() - 4, -kGap, -2);
        const double length = room.width() * index.data(kBarRole).toDouble();
        painter->fillRect(QRectF(room.right() - length, room.top(), length, room.height()), theme().accent);
    }
};

} // namespace

Table::Table(QAbstractItemModel* rows, const QString& name) : m_sorted(new QSortFilterProxyModel(this))
{
    setObjectName(name);
    setAccessibleName(name);
    m_sorted->setSourceModel(rows);
    m_sorted->setSortRole(kSortRole);
    setModel(m_sorted);
    setItemDelegate(new BarDelegate(this));
    setSelectionBehavior(SelectRows);
    setSelectionMode(SingleSelection);
    setHorizontalScrollMode(ScrollPerPixel);
    setTabKeyNavigation(false);
    setShowGrid(false);
    setWordWrap(false);
    setIconSize({14, 14});
    verticalHeader()->hide();
    verticalHeader()->setDefaultSectionSize(24);
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setStretchLastSection(true);
    horizontalHeader()->setResizeContentsPrecision(50);
    horizontalHeader()->setMinimumSectionSize(32);
    horizontalHeader()->setSortIndicator(-1, Qt::AscendingOrder);
    setSortingEnabled(true);

    connect(m_sorted, &QAbstractItemModel::modelReset, this, [this] { fitColumns(true); });
    connect(m_sorted, &QAbstractItemModel::rowsInserted, this, [this] { fitColumns(false); });
    connect(m_sorted, &QAbstractItemModel::dataChanged, this, [this] { fitColumns(false); });
}

void Table::fitColumns(bool mayShrink)
{
    constexpr int kWidestColumn = 360;
    constexpr int kTitlePadding = 27;
    ensurePolished();
    // The header's own hint keeps room for a sort arrow in every column, which narrow ones cannot afford.
    for (int column = 0; column + 1 < m_sorted->columnCount(); ++column) {
        const int title =
            fontMetrics().horizontalAdvance(m_sorted->headerData(column, Qt::Horizontal).toString()) + kTitlePadding;
        const int wanted = std::min(std::max(sizeHintForColumn(column) + 4, title), kWidestColumn);
        setColumnWidth(column, mayShrink ? wanted : std::max(wanted, columnWidth(column)));
    }
}

int Table::rowOf(const QModelIndex& shown) const
{
    return m_sorted->mapToSource(shown).row();
}

std::vector<int> Table::selectedRows() const
{
    std::vector<int> rows;
    for (const QModelIndex& shown : selectionModel()->selectedRows()) {
        rows.push_back(rowOf(shown));
    }
    std::ranges::sort(rows);
    return rows;
}

void Table::selectRows(const std::vector<int>& rows)
{
    if (rows == selectedRows()) {
        return;
    }
    QItemSelection selection;
    for (const int row : rows) {
        const QModelIndex shown = m_sorted->mapFromSource(m_sorted->sourceModel()->index(row, 0));
        selection.select(shown, shown);
        selectionModel()->setCurrentIndex(shown, QItemSelectionModel::NoUpdate);
        scrollTo(shown);
    }
    selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
}

void Table::keyPressEvent(QKeyEvent* event)
{
    if (!event->matches(QKeySequence::Copy)) {
        QTableView::keyPressEvent(event);
        return;
    }
    QStringList lines;
    for (const QModelIndex& row : selectionModel()->selectedRows()) {
        QStringList cells;
        for (int column = 0; column < m_sorted->columnCount(); ++column) {
            cells.append(row.siblingAtColumn(column).data().toString());
        }
        lines.append(cells.join('\t'));
    }
    QApplication::clipboard()->setText(lines.join('\n'));
}

} // namespace shardtune::ui
