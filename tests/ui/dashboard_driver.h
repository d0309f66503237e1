#pragma once

#include "tests/support/workbench.h"
#include "ui/common/chart.h"
#include "ui/common/table.h"
#include "ui/common/widgets.h"
#include "ui/configure/configure_page.h"
#include "ui/main_window.h"

#include <QAbstractButton>
#include <QAbstractItemModelTester>
#include <QAbstractProxyModel>
#include <QLineEdit>
#include <QLineSeries>

namespace shardtune::test {

inline constexpr int kPatienceMs = 60'000;

/// The real window, worked with mouse and keyboard. Every table's model is checked all along.
class Dashboard {
public:
    explicit Dashboard(const Workbench& bench, const std::optional<RemoteHost>& host = std::nullopt)
        : window(bench.database(), host)
    {
        window.show();
        for (const QTableView* table : window.findChildren<QTableView*>()) {
            new QAbstractItemModelTester(qobject_cast<QAbstractProxyModel*>(table->model())->sourceModel(), &window);
        }
    }

    template <typename Widget>
    Widget& find(const QString& name) const
    {
        for (QWidget* widget : window.findChildren<QWidget*>(name)) {
            if (auto* wanted = dynamic_cast<Widget*>(widget)) {
                return *wanted;
            }
        }
        qFatal("there is no widget called %s", qPrintable(name));
    }

    void open(const std::filesystem::path& config)
    {
        window.configurePage().open(config, config.parent_path());
        settle();
    }

    void settle()
    {
        QVERIFY(QTest::qWaitFor([&] { return !window.configurePage().isBusy(); }, kPatienceMs));
    }
    void click(const QString& button) const { QTest::mouseClick(&find<QAbstractButton>(button), Qt::LeftButton); }
    QString figure(const QString& tile) const { return find<ui::Tile>(tile).figure(); }
    int rowCount(const QString& table) const { return find<ui::Table>(table).model()->rowCount(); }
    QString cell(const QString& table, int row, int column) const
    {
        return find<ui::Table>(table).model()->index(row, column).data().toString();
    }

    void type(const QString& field, const QString& text)
    {
        find<QLineEdit>(field).selectAll();
        QTest::keyClick(&find<QLineEdit>(field), Qt::Key_Delete);
        QTest::keyClicks(&find<QLineEdit>(field), text);
        settle();
    }

    void clickRow(const QString& name, int row, Qt::KeyboardModifiers modifiers = {}) const
    {
        const auto& table = find<ui::Table>(name);
        QTest::mouseClick(table.viewport(), Qt::LeftButton, modifiers,
                          table.visualRect(table.model()->index(row, 1)).center());
    }

    /// The points that Qt Charts holds for a curve.
    int drawnPoints(const QString& chart, const QString& curve) const
    {
        for (const QAbstractSeries* series : find<ui::Chart>(chart).chart()->series()) {
            if (series->name() == curve) {
                return qobject_cast<const QLineSeries*>(series)->count();
            }
        }
        return 0;
    }

    ui::MainWindow window;
};

} // namespace shardtune::test
