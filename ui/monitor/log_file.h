#pragma once

#include <QByteArray>
#include <QStringList>

#include <functional>
#include <optional>
#include <vector>

// Reading and searching a log of any size in constant memory.
namespace shardtune::ui {

/// A few hundred lines of a log.
struct LogExcerpt {
    QStringList lines;
    /// Where each starts in the file.
    std::vector<qint64> offsets;
    bool exists = false;
    qint64 fileSize = 0;
    bool reachesStart = true;
    bool reachesEnd = true;

    /// The line that holds this byte of the file.
    int lineAt(qint64 offset) const;
};

/// The lines around a byte of the file. Without one, its last lines.
LogExcerpt readExcerpt(const QString& file, std::optional<qint64> around);

struct LogQuery {
    QByteArray text;
    /// Forwards, a match may start here. Backwards, it starts before.
    qint64 from = 0;
    bool backwards = false;
};

/// Where the next match starts, in any case of ASCII letters. The search wraps around the file's ends.
std::optional<qint64> findInLog(const QString& file, const LogQuery& query, const std::function<bool()>& isOvertaken);

} // namespace shardtune::ui
