#include "ui/monitor/monitor_page.h"

#include "engine/core/text.h"
#include "ui/common/cells.h"
#include "ui/common/table.h"
#include "ui/monitor/log_view.h"
#include "ui/monitor/run_plots.h"
#include "ui/monitor/run_tiles.h"

#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QComboBox>
#include <QPushButton>
#include <QScopedValueRollback>
#include <QSplitter>
#include <QTabWidget>

#include <algorithm>

namespace shardtune::ui {

namespace {

/// The selected trial if it is running, and otherwise the latest that is.
std::optional<int> trialToSkip(const RunView& view)
{
    std::optional<int> latest;
    for (const TrialRecord& trial : view.trials) {
        if (trial.status() == TrialStatus::Running && latest != view.focusedTrial) {
            latest = trial.number;
        }
    }
    return latest;
}

void showNotice(Notice& notice, const RunView& view)
{
    const auto surprising =
        std::ranges::find_if(view.trials, [](const TrialRecord& trial) { return !trial.surprise.empty(); });
    if (view.run.state == RunState::Failed || view.run.state == RunState::Interrupted) {
        notice.showError(qt("This run did not finish: " + view.run.endReason));
    } else if (view.run.state == RunState::Finished &&
               std::ranges::count(view.trials, TrialStatus::Ok, &TrialRecord::status) == 0) {
        notice.showWarning(qt("No trial completed: " + view.run.endReason));
    } else {
        notice.showWarning(
            surprising != view.trials.end()
                ? qt(concat("Trial ", surprising->number, " is far from its prediction: ", surprising->surprise))
                : QString());
    }
}

} // namespace

MonitorPage::MonitorPage(History& history, RunFollower& follower)
    : m_history(history),
      m_follower(follower),
      m_runChoice(new QComboBox),
      m_copy(makeButton("Copy command", "Copy command")),
      m_pause(makeButton("Pause", "Pause")),
      m_skip(makeButton("Skip trial", "Skip")),
      m_stop(makeButton("Stop", "Stop")),
      m_notice(new Notice),
      m_tiles(new RunTiles),
      m_throughput(new Chart("Throughput")),
      m_memory(new Chart("Memory")),
      m_throughputCard(new Card(m_throughput, "Throughput")),
      m_memoryCard(new Card(m_memory, "Memory per rank")),
      m_lists(new QTabWidget),
      m_reason(new ElidedLabel("muted")),
      m_trialTable(new Table(&m_trials, "Trial list")),
      m_log(new LogView)
{
    QPushButton* configure = makeButton("Configure a run", "Configure a run", "primary");
    addWidget(makeEmptyState("No run yet",
                             "Start one under Configure, or with shardtune-cli in a terminal, and it appears here.",
                             {configure}));
    addWidget(makeRunPage());

    connect(configure, &QPushButton::clicked, this, &MonitorPage::configureRequested);
    connect(&history, &History::changed, this, &MonitorPage::listRuns);
    connect(&follower, &RunFollower::switched, this, &MonitorPage::switchRun);
    connect(&follower, &RunFollower::changed, this, &MonitorPage::showRun);
    connect(m_runChoice, &QComboBox::activated, this,
            [this] { m_follower.follow(m_runChoice->currentData().toInt()); });
    connect(m_trialTable->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &MonitorPage::pinSelectedTrial);
    connect(m_stop, &QPushButton::clicked, this, [this] { m_follower.request(RequestKind::Stop); });
    connect(m_skip, &QPushButton::clicked, this,
            [this] { m_follower.request(RequestKind::Skip, trialToSkip(*m_follower.view())); });
    connect(m_pause, &QPushButton::clicked, this,
            [this] { m_follower.request(m_follower.view()->isPaused() ? RequestKind::GoOn : RequestKind::Pause); });
    connect(m_copy, &QPushButton::clicked, this,
            [this] { QApplication::clipboard()->setText(qt(m_follower.view()->focused()->commandLine)); });
}

QWidget* MonitorPage::makeRunPage()
{
    m_lists->addTab(m_trialTable, "Trials");
    m_lists->addTab(new Table(&m_skips, "Skip list"), "Skipped");
    m_reason->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    m_reason->setFixedSize(720, 28);
    m_lists->setCornerWidget(m_reason);
    QSplitter* charts = makeSplitter(Qt::Horizontal, {m_throughputCard, m_memoryCard}, {1, 1});

    auto* page = new QWidget;
    QBoxLayout* layout = makePageLayout(page);
    layout->addLayout(makeHeader());
    layout->addWidget(m_notice);
    layout->addWidget(m_tiles);
    layout->addWidget(makeSplitter(Qt::Vertical, {charts, new Card(m_lists), m_log}, {9, 8, 4}), 1);
    return page;
}

QLayout* MonitorPage::makeHeader()
{
    m_runChoice->setAccessibleName("Run");
    m_runChoice->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_runChoice->setMinimumContentsLength(28);
    m_copy->setToolTip("Copy the training command of the selected trial");
    m_pause->setToolTip("Let the running trials finish, and start no other for now");
    m_skip->setToolTip("End the running trial and go on with the next");
    m_stop->setToolTip("End the running trial and the search. Results so far are kept.");
    auto* header = new QHBoxLayout;
    header->addWidget(makeLabel("Monitor", "title"));
    header->addSpacing(kGap);
    header->addWidget(m_runChoice);
    header->addStretch();
    for (QPushButton* button : {m_copy, m_pause, m_skip, m_stop}) {
        header->addWidget(button);
    }
    return header;
}

void MonitorPage::listRuns()
{
    // Newest first, and changed in place, since the list may be open.
    const std::vector<RunSummary>& runs = m_history.runs();
    for (int index = 0; index < std::ssize(runs); ++index) {
        const RunRecord& run = runs[runs.size() - 1 - index].run;
        if (m_runChoice->itemData(index) != run.id) {
            m_runChoice->insertItem(index, qt(concat("Run ", run.id, ": ", run.name)), run.id);
        }
        m_runChoice->setItemIcon(index, stateCell(run.state).icon);
    }
    while (m_runChoice->count() > std::ssize(runs)) {
        m_runChoice->removeItem(m_runChoice->count() - 1);
    }
    if (m_follower.view()) {
        m_runChoice->setCurrentIndex(m_runChoice->findData(m_follower.view()->run.id));
    }
}

void MonitorPage::switchRun()
{
    const QScopedValueRollback updating(m_updating, true);
    m_trials.reset(trialColumns(m_follower.view()->run.metric), {});
    m_skips.reset(skipColumns(), {});
    listRuns();
    setCurrentIndex(1);
}

void MonitorPage::showEvent(QShowEvent* event)
{
    QStackedWidget::showEvent(event);
    showRun();
}

void MonitorPage::showRun()
{
    if (!m_follower.view() || !isVisible()) {
        return;
    }
    const QScopedValueRollback updating(m_updating, true);
    const RunView& view = *m_follower.view();
    const TrialRecord* focused = view.focused();

    m_stop->setEnabled(view.isRunning() && !view.stopRequested);
    m_stop->setText(view.isRunning() && view.stopRequested ? "Stopping…" : "Stop");
    m_skip->setEnabled(m_stop->isEnabled() && trialToSkip(view));
    m_pause->setEnabled(m_stop->isEnabled());
    m_pause->setText(view.isPaused() ? "Go on" : "Pause");
    m_copy->setEnabled(focused != nullptr && !focused->commandLine.empty());
    showNotice(*m_notice, view);
    m_tiles->showRun(view);

    m_throughput->setPlot(throughputPlot(view));
    m_memory->setPlot(memoryPlot(view));
    m_throughputCard->setSubtitle(
        focused != nullptr ? qt(concat("trial ", focused->number, ": ", describe(focused->strategy))) : QString());
    m_memoryCard->setSubtitle(healthSummary(view.samples));

    m_reason->setLine(focused != nullptr ? qt(concat("Why trial ", focused->number, ": ", focused->reason))
                                         : QString());
    m_trials.update(trialRows(view));
    if (std::ssize(view.skips) != m_skips.rowCount()) {
        m_skips.update(view.skips);
    }
    m_lists->setTabText(1, QString("Skipped (%1)").arg(view.skips.size()));
    if (focused != nullptr) {
        m_trialTable->selectRows({focused->number - 1});
    }
    m_log->showTrial(focused);
}

void MonitorPage::pinSelectedTrial()
{
    const std::vector<int> rows = m_trialTable->selectedRows();
    if (m_updating || rows.empty()) {
        return;
    }
    // Choosing the running trial goes back to following the run.
    const TrialRecord& trial = m_trials.rows()[rows.front()].trial;
    m_follower.pinTrial(trial.status() == TrialStatus::Running ? std::nullopt : std::optional(trial.number));
}

} // namespace shardtune::ui
