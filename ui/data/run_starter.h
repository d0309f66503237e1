#pragma once

#include "ui/data/history.h"

#include <QObject>
#include <QProcess>

#include <filesystem>

namespace shardtune::ui {

/// Starts a run or a benchmark with `shardtune-cli ... --detach`, so that it does not depend on the dashboard.
/// That is on the history's host, if it has one.
class RunStarter : public QObject {
    Q_OBJECT

public:
    /// The history must outlive it.
    explicit RunStarter(const History& history);
    ~RunStarter() override;

    /// `input` is for --stdin, by which a config need not be saved first.
    void start(const QStringList& arguments, const std::string& input);
    bool isBusy() const { return m_process.state() != QProcess::NotRunning; }

signals:
    void started(int number);
    void failed(const QString& message);

private:
    void readOutcome();

    const History& m_history;
    QProcess m_process;
};

} // namespace shardtune::ui
