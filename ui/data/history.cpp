#include "ui/data/history.h"

#include "engine/store/runner_liveness.h"
#include "engine/store/schema.h"
#include "ui/common/qt_text.h"

#include <QTimer>

#include <algorithm>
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
    std::optional<RunChanges> changes;
    use([&](Database& database) {
        markInterruptedRuns(database);
        // The first counts the commits of other connections, and the second the changes made through this one.
        const std::int64_t revision =
            database.selectInteger("SELECT data_version + total_changes() FROM pragma_data_version");
        if (std::exchange(m_revision, revision) != revision) {
            changes = listRunChanges(database, m_lastChange);
        }
    });
    if (changes) {
        take(std::move(*changes));
        emit changed();
    }
}

void History::take(RunChanges changes)
{
    if (std::exchange(m_lastChange, changes.last) == changes.last) {
        return;
    }
    std::erase_if(m_runs, [&](const SharedRun& old) { return std::ranges::count(changes.deleted, idOf(old)) > 0; });
    std::vector<SharedRun> ended;
    for (RunSummary& changed : changes.changed) {
        SharedRun summary = std::make_shared<const RunSummary>(std::move(changed));
        const auto place = std::ranges::lower_bound(m_runs, idOf(summary), {}, idOf);
        if (place == m_runs.end() || idOf(*place) != idOf(summary)) {
            m_runs.insert(place, std::move(summary));
            continue;
        }
        if ((*place)->run.state == RunState::Running && summary->run.state != RunState::Running) {
            ended.push_back(summary);
        }
        *place = std::move(summary);
    }
    emit runsChanged();
    for (const SharedRun& summary : ended) {
        emit runEnded(*summary);
    }
}

const RunSummary* History::find(int run) const
{
    const auto place = std::ranges::lower_bound(m_runs, run, {}, idOf);
    return place != m_runs.end() && idOf(*place) == run ? place->get() : nullptr;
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
