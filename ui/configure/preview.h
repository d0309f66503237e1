#pragma once

#include "engine/config/json.h"
#include "engine/search/outlook.h"
#include "engine/space/space.h"
#include "ui/common/plot.h"

#include <QObject>
#include <QThreadPool>

namespace shardtune::ui {

/// What a config would do, found without running anything.
struct Preview {
    /// Empty if the config has a mistake.
    std::optional<Config> config;
    Space space;
    /// Where the GPU is known.
    std::optional<Outlook> outlook;
    Plot plot;
    /// Of the first candidate.
    std::string commandLine;
    /// Why it cannot start, and the key at fault if there is one.
    std::string error;
    std::string errorKey;
    Warnings warnings;
};

Preview previewOf(const Json& document, const std::filesystem::path& file, const std::filesystem::path& workingFolder,
                  const std::filesystem::path& database, bool runsElsewhere);

/// Works out previews off the UI thread, and drops each that a newer request has overtaken.
class Previewer : public QObject {
    Q_OBJECT

public:
    /// Where the run is to be elsewhere, its command and files are not looked for here.
    Previewer(std::filesystem::path database, bool runsElsewhere);
    ~Previewer() override;

    void request(const Json& document, const std::filesystem::path& file, const std::filesystem::path& workingFolder);
    bool isBusy() const { return m_delivered != m_requested; }

signals:
    void ready(const shardtune::ui::Preview& preview);

private:
    std::filesystem::path m_database;
    bool m_runsElsewhere;
    QThreadPool m_worker;
    int m_requested = 0;
    int m_delivered = 0;
};

} // namespace shardtune::ui
