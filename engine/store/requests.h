#pragma once

#include "engine/core/enum_names.h"
#include "engine/store/sqlite.h"

// How the dashboard and the command line reach a runner: through the database.
namespace shardtune {

enum class RequestKind { Stop, Skip };
inline constexpr auto kRequestKindNames = enumNames<RequestKind>("stop", "skip");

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
