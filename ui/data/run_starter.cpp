#include "ui/data/run_starter.h"

#include "engine/core/files.h"
#include "ui/common/qt_text.h"

namespace shardtune::ui {

RunStarter::RunStarter(std::filesystem::path database) : m_database(std::move(database))
{
    m_process.setProgram(qtPath(programFolder() / "shardtune-cli"));
    connect(&m_process, &QProcess::finished, this, &RunStarter::readOutcome);
    connect(&m_process, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart) {
            emit failed(QString("Cannot start %1: %2").arg(m_process.program(), m_process.errorString()));
        }
    });
}

RunStarter::~RunStarter()
{
    // A run that is just starting goes on without a window to report to.
    m_process.disconnect(this);
    m_process.waitForFinished();
}

void RunStarter::start(const QStringList& arguments, const std::string& input)
{
    m_process.setArguments(arguments + QStringList{"--detach", "--db", qtPath(m_database)});
    m_process.start();
    m_process.write(QByteArray::fromStdString(input));
    m_process.closeWriteChannel();
}

void RunStarter::readOutcome()
{
    if (const int run = m_process.readAllStandardOutput().trimmed().toInt(); run > 0) {
        emit started(run);
        return;
    }
    // The warnings before the error are on the page already.
    const QString marker = "error: ";
    const QString output = QString::fromUtf8(m_process.readAllStandardError()).trimmed();
    const qsizetype error = ('\n' + output).indexOf('\n' + marker);
    emit failed("Not started: " + (error >= 0 ? output.mid(error + marker.size()) : output));
}

} // namespace shardtune::ui
