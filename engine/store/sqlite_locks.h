#pragma once

namespace shardtune {

/// Makes SQLite take open-file-description (OFD) locks in place of POSIX locks, in the whole process.
///
/// A process loses all its POSIX locks on a file when it closes any descriptor of that file, as a file dialog does
/// after looking at its first bytes. The next program to close the database then believes that it is the last user, and
/// deletes the write-ahead log. OFD locks outlast such a close. The two kinds exclude each other, so the sqlite3 shell
/// and other programs can still share the file.
///
/// Call it before opening a connection; further calls do nothing. Throws Error.
void useOpenFileDescriptionLocks();

} // namespace shardtune
