#include "ui/compare/compare_page.h"

#include "engine/core/units.h"
#include "ui/common/cells.h"
#include "ui/common/table.h"
#include "ui/common/widgets.h"
#include "ui/compare/comparison.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QScopedValueRollback>
#include <QSplitter>

#include <algorithm>

namespace shardtune::ui {
namespace {

constexpr std::size_t kMostDrawnRuns = 12;
constexpr std::size_t kRunsSelectedAtFirst = 4;

Cell runNumberCell(const RunSummary& summary)
{
    QPixmap swatch(8, 8);
    swatch.fill(seriesColour(summary.run.id - 1));
    Cell cell = countCell(summary.run.id);
    cell.icon.addPixmap(swatch, QIcon::Normal);
    cell.icon.addPixmap(swatch, QIcon::Selected);
    return cell;
}

Cell bestCell(const RunSummary& summary)
{
    if (!summary.best) {
        return {kUnknown};
    }
    const double value = summary.best->result.metric->value;
    return {qt(formatFigure(value) + ' ' + summary.run.metric.label()), value};
}

std::vector<Column<RunSummary>> runColumns()
{
    const auto took = [](const RunSummary& s) {
        return figureCell(s.run.finishedAt.value_or(unixSeconds()) - s.run.startedAt, formatDuration);
    };
    return {
        {{"Run", true}, runNumberCell},
        {{"Name"}, [](const RunSummary& s) { return textCell(s.run.name); }},
        {{"Status"}, [](const RunSummary& s) { return stateCell(s.run.state); }},
        {{"Started"}, [](const RunSummary& s) { return figureCell(s.run.startedAt, formatLocalTime); }},
        {{"Took", true}, took},
        {{"Hardware"}, [](const RunSummary& s) { return Cell{hardwareOf(s.run)}; }},
        {{"Trials", true}, [](const RunSummary& s) { return countCell(s.trials); }},
        {{"Best", true}, bestCell},
        {{"Winner"},
         [](const RunSummary& s) { return s.best ? textCell(describe(s.best->strategy)) : Cell{kUnknown}; }},
    };
}

std::vector<int> latestComparableRows(const std::vector<RunSummary>& runs)
{
    std::vector<int> rows;
    for (int row = static_cast<int>(runs.size()) - 1; row >= 0 && rows.size() < kRunsSelectedAtFirst; --row) {
        if (measureAlike(runs[row].run.metric, runs.back().run.metric)) {
            rows.insert(rows.begin(), row);
        }
    }
    return rows;
}

} // namespace

ComparePage::ComparePage(History& history)
    : m_history(history),
      m_table(new Table(&m_runs, "Run list")),
      m_notice(new Notice),
      m_bestSoFar(new Chart("Best so far")),
      m_speedAgainstMemory(new Chart("Speed against memory")),
      m_winners(new Chart("Winners"))
{
    QPushButton* configure = makeButton("Configure a run", "Configure a first run", "primary");
    addWidget(makeEmptyState("Nothing to compare yet", "Every run is stored, and shows here beside the others.",
                             {configure}));
    addWidget(makeComparison());
    m_runs.reset(runColumns(), {});
    m_table->setSelectionMode(QAbstractItemView::ExtendedSelection);
    m_table->sortByColumn(0, Qt::DescendingOrder);

    connect(configure, &QPushButton::clicked, this, &ComparePage::configureRequested);
    connect(&history, &History::changed, this, &ComparePage::listRuns);
    connect(m_table, &Table::activated, this,
            [this](const QModelIndex& index) { emit runChosen(m_runs.rows()[m_table->rowOf(index)].run.id); });
    connect(m_table->selectionModel(), &QItemSelectionModel::selectionChanged, this, [this] {
        if (!m_updating) {
            m_userSelected = true;
            compareSelection();
        }
    });
}

QWidget* ComparePage::makeComparison()
{
    m_notice->setObjectName("Compare notice");
    auto* runs = new Card(m_table, "Runs");
    runs->setSubtitle("Ctrl+click to select several, double-click to open one");
    QSplitter* charts =
        makeSplitter(Qt::Horizontal,
                     {new Card(m_bestSoFar, "Best so far"), new Card(m_speedAgainstMemory, "Speed against memory"),
                      new Card(m_winners, "Each winner, step by step")},
                     {1, 1, 1});
    auto* page = new QWidget;
    QBoxLayout* layout = makePageLayout(page);
    layout->addWidget(makeLabel("Compare", "title"));
    layout->addWidget(m_notice);
    layout->addWidget(makeSplitter(Qt::Vertical, {runs, charts}, {2, 3}), 1);
    return page;
}

void ComparePage::showEvent(QShowEvent* event)
{
    QStackedWidget::showEvent(event);
    listRuns();
}

void ComparePage::listRuns()
{
    if (!isVisible()) {
        return;
    }
    const QScopedValueRollback updating(m_updating, true);
    setCurrentIndex(m_history.runs().empty() ? 0 : 1);
    m_runs.update(m_history.runs());
    if (!m_userSelected) {
        m_table->selectRows(latestComparableRows(m_runs.rows()));
    }
    compareSelection();
}

void ComparePage::compareSelection()
{
    const std::vector<int> rows = m_table->selectedRows();
    std::vector<ComparedRun> runs;
    QStringList notes;
    for (const int row : std::span(rows).last(std::min(rows.size(), kMostDrawnRuns))) {
        const RunSummary& summary = m_runs.rows()[row];
        const RunRecord& latest = m_runs.rows()[rows.back()].run;
        if (measureAlike(summary.run.metric, latest.metric)) {
            m_history.use([&](Database& database) { runs.push_back(loadComparedRun(database, summary)); });
        } else {
            notes.append(QString("Run %1 is not drawn: it ranks by %2, unlike run %3.")
                             .arg(summary.run.id)
                             .arg(qt(summary.run.metric.label()), QString::number(latest.id)));
        }
    }
    if (rows.size() > kMostDrawnRuns) {
        notes.prepend(QString("Only the latest %1 selected runs are drawn.").arg(kMostDrawnRuns));
    }
    m_notice->showWarning(notes.join('\n'));
    m_bestSoFar->setPlot(bestSoFarPlot(runs));
    m_speedAgainstMemory->setPlot(speedAgainstMemoryPlot(runs));
    m_winners->setPlot(winnersPlot(runs));
}

} // namespace shardtune::ui
