#pragma once

#include "engine/runtime/backend.h"
#include "engine/runtime/line_socket.h"

#include <atomic>
#include <list>
#include <map>
#include <thread>

namespace shardtune {

/// A table of keys and values that rank 0 serves for the length of a job. It answers three lines:
///
///     hello RANK TOKEN     must come first
///     set KEY VALUE
///     get KEY              gives "+VALUE", or "-" if there is none
///
/// It sets "joined/RANK" itself, and "first_gone" to the first rank whose connection ends.
class RendezvousServer {
public:
    explicit RendezvousServer(const WorkerPlace& place);
    /// Gives the other ranks a moment to finish, since they may be asking what went wrong.
    ~RendezvousServer();

    /// The one that was asked for, or if that was 0 a free one.
    int port() const { return portOf(m_listener.get()); }

private:
    struct Client {
        LineSocket socket;
        /// Empty until it has said hello.
        std::string rank;
    };

    void serve();
    void answer(Client& client, const std::string& line);

    std::string m_token;
    FileDescriptor m_listener;
    Pipe m_wakeUp = makePipe();
    std::list<Client> m_clients;
    std::map<std::string, std::string> m_table;
    std::atomic<double> m_closeBy;
    std::thread m_thread;
};

} // namespace shardtune
