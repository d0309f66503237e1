#pragma once

#include "engine/runtime/rendezvous_server.h"

namespace shardtune {

/// How the ranks of a job find each other, with no shared file system: through a table on rank 0.
/// It also knows who is missing when communication fails. For one thread.
class Rendezvous {
public:
    /// Waits for every rank. Throws Error, naming those that do not come.
    explicit Rendezvous(const WorkerPlace& place);

    void publish(const std::string& key, std::string_view bytes);
    /// Waits for the key. Throws CommunicationError if a rank leaves first or the time is up.
    std::string fetch(const std::string& key);

    /// Returns once every rank has called it with this name.
    void barrier(const std::string& name);

    /// The first rank to have left the job, if any has.
    std::optional<int> firstGone();
    /// After a CommunicationError: "rank 2 has died", or which ranks no longer answer. Empty if all do.
    std::string findCulprit();

    /// An address of this machine that the other ranks can reach.
    std::string ownAddress() const;

private:
    /// Throws CommunicationError if rank 0 does not answer.
    std::optional<std::string> lookUp(const std::string& key);
    /// The ranks for which PREFIX/RANK is still not there after that long, or when one leaves.
    std::vector<int> awaitAll(const std::string& prefix, double seconds);

    WorkerPlace m_place;
    std::optional<RendezvousServer> m_server;
    std::optional<LineSocket> m_socket;
    std::string m_hostFault;
};

} // namespace shardtune
