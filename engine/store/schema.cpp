#include "engine/store/schema.h"

#include "engine/core/error.h"
#include "engine/core/file_descriptor.h"
#include "engine/core/files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/vfs.h>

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

bool isOnNetworkFileSystem(const fs::path& folder)
{
    // NFS, Lustre, GPFS, BeeGFS, Ceph, Weka, PanFS, two of SMB, AFS, 9P, and FUSE, which may be anything.
    constexpr std::array<std::uint32_t, 12> kTypes = {0x6969,     0x0BD00BD0, 0x47504653, 0x19830326,
                                                      0x00C36400, 0x18031977, 0xAAD7AAEA, 0xFF534D42,
                                                      0xFE534D42, 0x5346414F, 0x01021997, 0x65735546};
    struct statfs system{};
    return statfs(folder.c_str(), &system) == 0 &&
           std::ranges::count(kTypes, static_cast<std::uint32_t>(system.f_type)) > 0;
}

void migrate(Database& database)
{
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

Database openDatabase(const fs::path& file, std::optional<bool> isOnNetwork)
{
    const fs::path absolute = fs::absolute(file).lexically_normal();
    createFolder(absolute.parent_path());
    Database database(absolute);
    std::size_t version = 0;
    database.read([&] { version = checkedVersion(database); });
    // A write-ahead log needs memory that all its users share, which those on different machines do not.
    const bool usesLog = !isOnNetwork.value_or(isOnNetworkFileSystem(fs::weakly_canonical(absolute).parent_path()));
    const bool hasLog = database.selectInteger("SELECT journal_mode = 'wal' FROM pragma_journal_mode") != 0;
    // A file without the log may be one that other machines reach over the network, so it is never given one later.
    const bool changesMode = version == 0 ? usesLog : hasLog && !usesLog;
    if (version < kMigrations.size() || changesMode) {
        // SQLite does not wait for its lock while changing the journal mode, so first users take turns.
        const FileDescriptor folder(open(absolute.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
        flock(folder.get(), LOCK_EX);
        if (changesMode) {
            database.runScript(usesLog ? "PRAGMA journal_mode = WAL" : "PRAGMA journal_mode = DELETE");
        }
        migrate(database);
    }
    const bool isLogged = changesMode ? usesLog : hasLog;
    database.runScript(isLogged ? "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL"
                                : "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL");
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
