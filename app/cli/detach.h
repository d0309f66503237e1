#pragma once

#include "engine/core/file_descriptor.h"
#include "engine/store/records.h"

namespace shardtune::cli {

/// Moves a runner into the background. It forks, so it must be made before any database or driver is opened.
/// Only the child returns. The parent waits until the run has started or failed to, and exits accordingly.
class Detachment {
public:
    Detachment();

    /// Prints the run's number, lets the parent exit, and sends further output to the run's folder.
    void release(const RunRecord& run);

private:
    FileDescriptor m_toParent;
};

} // namespace shardtune::cli
