#pragma once

#include "engine/runtime/backend.h"

#include <functional>
#include <span>

namespace shardtune {

/// Meets the other ranks, makes the backend and gives it to the work. Returns the exit status.
/// An error goes to `fail` while the others can still be asked, with the rank at fault named where there is one.
int runRank(const WorkerPlace& place, BackendFactory makeBackend,
            const std::function<void(Backend&, Rendezvous&)>& work,
            const std::function<int(const std::exception&)>& fail = reportFailure);

/// The whole of a worker program, given its arguments. Returns the exit status.
int workerMain(std::span<const std::string> arguments, BackendFactory makeBackend);

} // namespace shardtune
