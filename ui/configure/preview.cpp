#include "ui/configure/preview.h"

#include "engine/config/read_config.h"
#include "engine/trial/hardware.h"
#include "engine/trial/launch_check.h"
#include "engine/trial/node/node_description.h"
#include "engine/tuner/full_training.h"
#include "engine/tuner/survey.h"
#include "ui/configure/outlook_plot.h"

#include <nlohmann/json.hpp>

namespace shardtune::ui {
namespace {

int countLocalGpusOnce()
{
    static const int count = countLocalGpus();
    return count;
}

/// The page shows which file is open, so messages need not repeat it.
std::string withoutFileName(const std::string& message, const std::filesystem::path& file)
{
    const std::string prefix = file.string() + ": ";
    return message.starts_with(prefix) ? message.substr(prefix.size()) : message;
}

} // namespace

Preview previewOf(const Json& document, const std::filesystem::path& file, const std::filesystem::path& workingFolder,
                  const std::filesystem::path& database, bool runsElsewhere)
{
    Preview preview;
    try {
        Config& config = preview.config.emplace(readConfig(document, file, preview.warnings, countLocalGpusOnce));
        config.workingFolder = workingFolder;
        if (config.launch.runsBest) {
            preview.warnings.emplace_back(kFullTrainingNotice);
        }
        preview.space = buildSpace(config);
        requireCandidates(preview.space, config);
        warnOfDoubts(preview.space, config, preview.warnings);
        if (const auto survey = surveyForPlan(config, database)) {
            preview.outlook = outlookOf(config, *survey, preview.space.candidates);
            preview.space.candidates = preview.outlook->candidates;
            preview.plot = outlookPlot(*preview.outlook);
            if (!preview.outlook->advice.empty()) {
                preview.warnings.push_back("No candidate is predicted to fit. " + preview.outlook->advice);
            }
        }
        preview.commandLine =
            runsElsewhere
                ? "The command is put together and checked on the other machine."
                : commandLineOf(checkLaunch(config, preview.space.candidates, readSourceFiles(config),
                                            ranksRunOnCpu(config, countLocalGpusOnce() > 0), preview.warnings));
    } catch (const std::exception& error) {
        preview.error = withoutFileName(error.what(), file);
        if (const auto* mistake = dynamic_cast<const ConfigError*>(&error)) {
            preview.errorKey = mistake->key();
        }
    }
    for (std::string& warning : preview.warnings) {
        warning = withoutFileName(warning, file);
    }
    return preview;
}

Previewer::Previewer(std::filesystem::path database, bool runsElsewhere)
    : m_database(std::move(database)), m_runsElsewhere(runsElsewhere)
{
    m_worker.setMaxThreadCount(1);
}

Previewer::~Previewer()
{
    m_worker.clear();
    m_worker.waitForDone();
}

void Previewer::request(const Json& document, const std::filesystem::path& file,
                        const std::filesystem::path& workingFolder)
{
    m_worker.clear();
    m_worker.start([this, number = ++m_requested, document, file, workingFolder] {
        QMetaObject::invokeMethod(
            this, [this, number, preview = previewOf(document, file, workingFolder, m_database, m_runsElsewhere)] {
                if (number == m_requested) {
                    m_delivered = number;
                    emit ready(preview);
                }
            });
    });
}

} // namespace shardtune::ui
