#pragma once

#include "engine/core/enum_names.h"
#include "engine/store/sqlite.h"

// How the dashboard and the command line reach a runner: through the database.
namespace shardtune {

/// A paused run lets its trials finish, and starts no other until it is told to go on.
enum class RequestKind { Stop, Skip, Pause, GoOn };
inline constexpr auto kRequestKindNames = enumNames<RequestKind>("stop", "skip", "pause", "go_on");

/// What a paused run has as its end reason.
inline constexpr const char* kPausedNote = "paused";

struct Request {
    std::int64_t id = 0;
    RequestKind kind = RequestKind::Stop;
    /// The trial to skip. Naming it keeps a late request from hitting the next one.
    std::optional<int> trial;
};

void sendRequest(Database& database, int run, RequestKind kind, std::optional<int> trial = std::nullopt);

/// Those that the runner has not acknowledged, oldest first.
std::vector<Request> pendingRequests(Database& database, int run);

} // namespace shardtune
