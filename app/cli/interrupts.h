#pragma once

namespace shardtune::cli {

/// Turns Ctrl-C, SIGTERM and SIGHUP into a request to stop in good order.
/// A second one ends the runner at once; the supervisors then clean up by themselves.
void catchInterrupts();
bool wasInterrupted();

} // namespace shardtune::cli
