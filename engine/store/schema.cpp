#include "engine/store/schema.h"

#include "engine/core/error.h"
#include "engine/core/file_descriptor.h"
#include "engine/core/files.h"

#include <fmt/format.h>

#include <array>

#include <fcntl.h>
#include <sys/file.h>

namespace shardtune {
namespace {

namespace fs = std::filesystem;

/// "ShTu", by which a file is known as ours.
constexpr std::int64_t kApplicationId = 0x53685475;

/// Entry n takes the schema from version n to n + 1. A released entry never changes.
constexpr std::array kMigrations = {R"sql(
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    end_reason TEXT NOT NULL DEFAULT '',
    started_at REAL NOT NULL,
    finished_at REAL,
    config_file TEXT NOT NULL,
    config TEXT NOT NULL,
    working_folder TEXT NOT NULL,
    folder TEXT NOT NULL,
    metric_name TEXT NOT NULL,
    metric_unit TEXT,
    maximize INTEGER NOT NULL,
    nodes INTEGER NOT NULL,
    gpus_per_node INTEGER NOT NULL,
    memory_limit_mib REAL,
    allowed_memory_mib REAL,
    job_fingerprint TEXT NOT NULL,
    winner INTEGER,
    environment TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    hosts TEXT NOT NULL,
    candidates INTEGER NOT NULL,
    algorithm TEXT NOT NULL,
    task_limit INTEGER NOT NULL,
    runner TEXT NOT NULL,
    version TEXT NOT NULL
);
CREATE TABLE trials (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    strategy TEXT NOT NULL,
    reason TEXT NOT NULL,
    folder TEXT NOT NULL,
    command TEXT NOT NULL DEFAULT '',
    started_at REAL NOT NULL,
    finished_at REAL,
    status TEXT NOT NULL,
    metric REAL,
    spread REAL,
    readings INTEGER,
    warm_up INTEGER,
    step_time_s REAL,
    tokens_per_s REAL,
    peak_memory_mib REAL,
    cause TEXT NOT NULL DEFAULT '',
    failed_rank INTEGER,
    evidence TEXT NOT NULL DEFAULT '',
    evidence_process INTEGER,
    evidence_offset INTEGER,
    predicted_metric REAL,
    predicted_memory_mib REAL,
    fit_chance REAL,
    caveats TEXT NOT NULL DEFAULT '',
    surprise TEXT NOT NULL DEFAULT '',
    figures TEXT NOT NULL DEFAULT '[]',
    PRIMARY KEY (run, number)
);
CREATE TABLE events (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    number INTEGER NOT NULL,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    trial INTEGER,
    PRIMARY KEY (run, number)
) WITHOUT ROWID;
CREATE TABLE skips (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    event INTEGER NOT NULL,
    strategy TEXT NOT NULL,
    rule TEXT NOT NULL,
    because_of_trial INTEGER NOT NULL,
    reason TEXT NOT NULL
);
CREATE INDEX skips_by_event ON skips (run, event);
CREATE TABLE readings (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    trial INTEGER NOT NULL,
    event INTEGER NOT NULL,
    seconds REAL NOT NULL,
    value REAL NOT NULL
);
CREATE INDEX readings_by_event ON readings (run, trial, event);
CREATE TABLE samples (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    trial INTEGER NOT NULL,
    event INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    seconds REAL NOT NULL,
    memory_mib REAL NOT NULL,
    clock_mhz REAL,
    power_w REAL,
    temperature_c REAL,
    throttled INTEGER
);
CREATE INDEX samples_by_event ON samples (run, trial, event);
CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    kind TEXT NOT NULL,
    trial INTEGER,
    requested_at REAL NOT NULL,
    acknowledged_at REAL
);
CREATE TABLE benchmarks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    imported INTEGER NOT NULL,
    state TEXT NOT NULL,
    end_reason TEXT NOT NULL DEFAULT '',
    started_at REAL NOT NULL,
    environment TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    hosts TEXT NOT NULL,
    folder TEXT,
    planned_rows INTEGER NOT NULL,
    nominal_inside_gb_s REAL,
    nominal_across_gb_s REAL,
    runner TEXT NOT NULL,
    stop_requested INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE measurements (
    benchmark INTEGER NOT NULL REFERENCES benchmarks ON DELETE CASCADE,
    collective TEXT NOT NULL,
    label TEXT NOT NULL,
    settings TEXT NOT NULL,
    type TEXT NOT NULL,
    reduction TEXT NOT NULL,
    ranks INTEGER NOT NULL,
    nodes INTEGER NOT NULL,
    first_rank INTEGER NOT NULL,
    second_rank INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    per_step INTEGER NOT NULL,
    time_us REAL,
    algbw_gb_s REAL NOT NULL,
    busbw_gb_s REAL NOT NULL,
    in_place_us REAL,
    median_us REAL,
    p95_us REAL,
    wrong INTEGER
);
CREATE INDEX measurements_by_benchmark ON measurements (benchmark);
CREATE TABLE link_fits (
    benchmark INTEGER NOT NULL REFERENCES benchmarks ON DELETE CASCADE,
    collective TEXT NOT NULL,
    settings TEXT NOT NULL,
    type TEXT NOT NULL,
    ranks INTEGER NOT NULL,
    nodes INTEGER NOT NULL,
    knots TEXT NOT NULL,
    error REAL
);
CREATE TABLE probes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    fingerprint TEXT NOT NULL,
    gpu TEXT NOT NULL,
    ranks INTEGER NOT NULL,
    measured_at REAL NOT NULL,
    figures TEXT NOT NULL
);
)sql"};

std::size_t checkedVersion(Database& database)
{
    const auto version = static_cast<std::size_t>(database.selectInteger("SELECT * FROM pragma_user_version"));
    const bool isEmpty = database.selectInteger("SELECT count(*) FROM sqlite_schema") == 0;
    if (!isEmpty && database.selectInteger("SELECT * FROM pragma_application_id") != kApplicationId) {
        throw InputError(fmt::format("{} is a database of another program", database.file().string()));
    }
    if (version > kMigrations.size()) {
        throw InputError(fmt::format("{} was written by a newer shardtune (schema {}; this one knows up to {}). "
                                     "Upgrade, or name another file with --db",
                                     database.file().string(), version, kMigrations.size()));
    }
    return version;
}

void migrate(Database& database)
{
    database.runScript("PRAGMA journal_mode = WAL");
    database.write([&] {
        for (const char* migration : std::span(kMigrations).subspan(checkedVersion(database))) {
            database.runScript(migration);
        }
        database.runScript(
            fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, kMigrations.size()));
    });
}

} // namespace

fs::path defaultDatabaseFile()
{
    const char* data = std::getenv("XDG_DATA_HOME");
    const char* home = std::getenv("HOME");
    if (data != nullptr && fs::path(data).is_absolute()) {
        return fs::path(data) / "shardtune/shardtune.db";
    }
    if (home == nullptr) {
        throw InputError("HOME is not set; name a database with --db");
    }
    return fs::path(home) / ".local/share/shardtune/shardtune.db";
}

Database openDatabase(const fs::path& file)
{
    const fs::path absolute = fs::absolute(file).lexically_normal();
    createFolder(absolute.parent_path());
    Database database(absolute);
    std::size_t version = 0;
    database.read([&] { version = checkedVersion(database); });
    if (version < kMigrations.size()) {
        // SQLite does not wait for its lock while changing the journal mode, so first users take turns.
        const FileDescriptor folder(open(absolute.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
        flock(folder.get(), LOCK_EX);
        migrate(database);
    }
    database.runScript("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL");
    return database;
}

std::string storedPath(const Database& database, const fs::path& folder)
{
    return folder.lexically_proximate(database.file().parent_path()).string();
}

fs::path runsFolderOf(const Database& database)
{
    return database.file().parent_path() / (database.file().stem().string() + "-runs");
}

} // namespace shardtune
