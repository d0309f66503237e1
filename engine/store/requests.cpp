#include "engine/store/requests.h"

#include "engine/core/units.h"

namespace shardtune {

void sendRequest(Database& database, int run, RequestKind kind, std::optional<int> trial)
{
    database.write([&] {
        database.insert("requests", {{"run", run},
                                     {"kind", std::string(kRequestKindNames[kind])},
                                     {"trial", valueOf(trial)},
                                     {"requested_at", unixSeconds()}});
    });
}

std::vector<Request> pendingRequests(Database& database, int run)
{
    std::vector<Request> requests;
    database.forEachRow("SELECT * FROM requests WHERE run = ? AND acknowledged_at IS NULL ORDER BY id", {run},
                        [&](const Row& row) {
                            // A kind that only a newer version knows stays unacknowledged.
                            if (const auto kind = kRequestKindNames.find(row.get<std::string>("kind"))) {
                                requests.push_back({row.get<std::int64_t>("id"), *kind, row.maybe<int>("trial")});
                            }
                        });
    return requests;
}

} // namespace shardtune
