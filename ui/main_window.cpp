#include "ui/main_window.h"

#include "ui/common/qt_text.h"
#include "ui/common/theme.h"
#include "ui/compare/compare_page.h"
#include "ui/configure/configure_page.h"
#include "ui/monitor/monitor_page.h"
#include "ui/network/network_page.h"
#include "ui/remote/connect_dialog.h"
#include "ui/remote/host_bar.h"
#include "ui/run_status_bar.h"

#include <QApplication>
#include <QBoxLayout>
#include <QButtonGroup>
#include <QCloseEvent>
#include <QSettings>
#include <QToolButton>

#include <utility>

namespace shardtune::ui {
namespace {

QToolButton* makeRailButton(const QString& name)
{
    auto* button = new QToolButton;
    button->setText(name.first(1).toUpper() + name.mid(1));
    button->setObjectName(button->text());
    button->setIcon(themedIcon(name));
    button->setIconSize({22, 22});
    button->setToolButtonStyle(Qt::ToolButtonTextUnderIcon);
    button->setFocusPolicy(Qt::TabFocus);
    button->setFixedWidth(68);
    return button;
}

} // namespace

bool prefersDarkTheme()
{
    return QSettings().value("darkTheme", QApplication::palette().window().color().lightness() < 128).toBool();
}

MainWindow::MainWindow(const std::filesystem::path& database, const std::optional<RemoteHost>& host)
    : m_ownDatabase(database),
      m_history(database, host),
      m_rail(new QButtonGroup(this)),
      m_pages(new QStackedWidget),
      m_configure(new ConfigurePage(m_history))
{
    setWindowTitle(host ? "shardtune on " + qt(host->name) : "shardtune");
    setWindowIcon(themedIcon("shardtune"));
    resize(1280, 720);

    auto* monitor = new MonitorPage(m_history, m_follower);
    auto* compare = new ComparePage(m_history);
    for (QWidget* page : std::initializer_list<QWidget*>{m_configure, monitor, compare,
                                                         new NetworkPage(m_history, m_configure->draft())}) {
        m_pages->addWidget(page);
    }
    setCentralWidget(new QWidget);
    auto* layout = new QHBoxLayout(centralWidget());
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(makeRail());
    auto* column = new QVBoxLayout;
    if (host) {
        column->addWidget(new HostBar(*host, m_history.file()));
    }
    column->addWidget(m_pages, 1);
    layout->addLayout(column, 1);
    auto* status = new RunStatusBar;
    setStatusBar(status);

    connect(m_configure, &ConfigurePage::runStarted, this, &MainWindow::monitorRun);
    connect(compare, &ComparePage::runChosen, this, &MainWindow::monitorRun);
    connect(monitor, &MonitorPage::configureRequested, this, [this] { showPage(Page::Configure); });
    connect(compare, &ComparePage::configureRequested, this, [this] { showPage(Page::Configure); });
    connect(&m_follower, &RunFollower::changed, status, [this, status] { status->showRun(*m_follower.view()); });
    connect(&m_history, &History::changed, this, &MainWindow::followNewRun);
    connect(&m_history, &History::failed, status,
            [status](const QString& message) { status->showMessage(message, 10'000); });

    m_pages->setFocus();
    followNewRun();
    showPage(m_follower.view() && m_follower.view()->isRunning() ? Page::Monitor : Page::Configure);
}

MainWindow::~MainWindow()
{
    // The pages refer to the members, which would otherwise go first.
    delete takeCentralWidget();
}

QWidget* MainWindow::makeRail()
{
    auto* rail = new QFrame;
    rail->setObjectName("rail");
    auto* layout = new QVBoxLayout(rail);
    layout->setContentsMargins(kGap / 2, kGap, kGap / 2, kGap);
    layout->setSpacing(kGap / 2);
    for (int index = 0; index < std::ssize(kPageNames.names); ++index) {
        QToolButton* button = makeRailButton(qt(kPageNames.names.at(index)));
        button->setCheckable(true);
        button->setShortcut(QString("Ctrl+%1").arg(index + 1));
        button->setToolTip(button->shortcut().toString());
        m_rail->addButton(button, index);
        layout->addWidget(button);
    }
    connect(m_rail, &QButtonGroup::idClicked, m_pages, &QStackedWidget::setCurrentIndex);

    QToolButton* themeSwitch = makeRailButton("theme");
    connect(themeSwitch, &QToolButton::clicked, this, [] {
        applyTheme(!theme().dark);
        QSettings().setValue("darkTheme", theme().dark);
    });
    QToolButton* remote = makeRailButton("remote");
    remote->setToolTip("Open a window on another machine's runs");
    connect(remote, &QToolButton::clicked, this, &MainWindow::chooseHost);
    layout->addStretch();
    layout->addWidget(remote);
    layout->addWidget(themeSwitch);
    return rail;
}

void MainWindow::chooseHost()
{
    auto* dialog = new ConnectDialog(this);
    connect(dialog, &ConnectDialog::chosen, this, [this](const RemoteHost& host) {
        m_history.use([&](Database&) {
            auto* window = new MainWindow(m_ownDatabase, host);
            window->setAttribute(Qt::WA_DeleteOnClose);
            window->show();
        });
    });
    dialog->open();
}

void MainWindow::showPage(Page page)
{
    m_rail->button(static_cast<int>(page))->click();
}

Page MainWindow::page() const
{
    return static_cast<Page>(m_pages->currentIndex());
}

void MainWindow::monitorRun(int run)
{
    m_awaitedRun = run;
    m_history.refresh();
    followNewRun();
}

void MainWindow::followNewRun()
{
    const std::vector<RunSummary>& runs = m_history.runs();
    if (std::ranges::any_of(runs, [&](const RunSummary& summary) { return summary.run.id == m_awaitedRun; })) {
        m_follower.follow(*std::exchange(m_awaitedRun, std::nullopt));
        m_newestRunSeen = runs.back().run.id;
        showPage(Page::Monitor);
    }
    if (runs.empty() || std::exchange(m_newestRunSeen, runs.back().run.id) == runs.back().run.id) {
        return;
    }
    if (m_follower.view() && m_follower.view()->isRunning()) {
        return;
    }
    const auto running = std::find_if(runs.rbegin(), runs.rend(),
                                      [](const RunSummary& summary) { return summary.run.state == RunState::Running; });
    m_follower.follow((running != runs.rend() ? *running : runs.back()).run.id);
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    event->setAccepted(m_configure->confirmLeaving());
}

} // namespace shardtune::ui
