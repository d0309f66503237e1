#pragma once

#include "engine/core/file_descriptor.h"

#include <cstdint>
#include <filesystem>
#include <optional>

// System calls that change files, which seccomp holds until this process has answered them.
namespace shardtune {

struct FileCall {
    enum class Kind {
        /// For writing.
        Open,
        Truncate,
        /// Of a folder or a link.
        Create,
        Remove,
        Rename,
    };

    std::uint64_t id = 0;
    int thread = 0;
    Kind kind = Kind::Open;
    /// Those of open().
    int flags = 0;
    /// Canonical, but for a last link that the call would not follow. Empty if it is a device or cannot be read.
    std::filesystem::path path;
    /// What is renamed to `path`.
    std::filesystem::path source;
};

/// Holds such calls of this thread and its later children, in which setuid programs then gain no privileges. Another
/// thread must answer them. The listener is not open before Linux 5.7, or where seccomp is not allowed.
FileDescriptor holdFileCalls();

/// None if its process has died meanwhile.
std::optional<FileCall> receiveFileCall(const FileDescriptor& listener);

void allowCall(const FileDescriptor& listener, const FileCall& call);
/// The call does nothing, and reports success.
void skipCall(const FileDescriptor& listener, const FileCall& call);
/// The call opens this file instead. It fails with "Read-only file system" if that cannot be done.
void divertCall(const FileDescriptor& listener, const FileCall& call, const std::filesystem::path& file);

} // namespace shardtune
