#include "ui/data/history.h"

#include "engine/store/runner_liveness.h"
#include "engine/store/schema.h"
#include "ui/common/qt_text.h"

#include <QTimer>

#include <utility>

namespace shardtune::ui {

History::History(const std::filesystem::path& file, std::optional<RemoteHost> host)
    : m_host(std::move(host)), m_database(openDatabase(m_host ? mirrorFileOf(*m_host, file) : file))
{
    auto* timer = new QTimer(this);
    connect(timer, &QTimer::timeout, this, &History::refresh);
    timer->start(std::chrono::seconds(1));
    refresh();
}

void History::refresh()
{
    bool isNew = false;
    use([&](Database& database) {
        markInterruptedRuns(database);
        // The first counts the commits of other connections, and the second the changes made through this one.
        const std::int64_t revision =
            database.selectInteger("SELECT data_version + total_changes() FROM pragma_data_version");
        isNew = std::exchange(m_revision, revision) != revision;
        if (isNew) {
            database.read([&] { m_runs = listRuns(database); });
        }
    });
    if (isNew) {
        emit changed();
    }
}

void History::use(const std::function<void(Database&)>& action)
{
    try {
        action(m_database);
    } catch (const std::exception& error) {
        emit failed(qt(error.what()));
    }
}

} // namespace shardtune::ui
