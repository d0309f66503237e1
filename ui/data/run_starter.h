#pragma once

#include <QObject>
#include <QProcess>

#include <filesystem>

namespace shardtune::ui {

/// Starts `shardtune-cli run` in the background, so that the run does not depend on the dashboard.
class RunStarter : public QObject {
    Q_OBJECT

public:
    explicit RunStarter(std::filesystem::path database);
    ~RunStarter() override;

    /// The config is handed over as JSON text, so it need not be saved first.
    void start(const std::string& config, const std::filesystem::path& configFile,
               const std::filesystem::path& workingFolder);
    bool isBusy() const { return m_process.state() != QProcess::NotRunning; }

signals:
    void started(int run);
    void failed(const QString& message);

private:
    void readOutcome();

    std::filesystem::path m_database;
    QProcess m_process;
};

} // namespace shardtune::ui
