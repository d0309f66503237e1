#include "ui/data/run_starter.h"

#include "engine/core/files.h"
#include "ui/common/qt_text.h"

#include <algorithm>

namespace shardtune::ui {

RunStarter::RunStarter(const History& history) : m_history(history)
{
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
    std::vector<std::string> words;
    std::ranges::transform(arguments, std::back_inserter(words), &QString::toStdString);
    words.emplace_back("--detach");
    try {
        if (const auto& host = m_history.host()) {
            words = remoteCall(*host, words, false);
        } else {
            words.insert(words.begin(), {programFolder() / "shardtune-cli", "--db", m_history.file()});
        }
    } catch (const std::exception& error) {
        emit failed(qt(error.what()));
        return;
    }
    QStringList command;
    std::ranges::transform(words, std::back_inserter(command), QString::fromStdString);
    m_process.start(command.first(), command.mid(1));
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
