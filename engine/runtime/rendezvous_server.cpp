#include "engine/runtime/rendezvous_server.h"

#include "engine/core/text.h"
#include "engine/core/units.h"

#include <limits>

#include <sys/socket.h>

namespace shardtune {

RendezvousServer::RendezvousServer(const WorkerPlace& place)
    : m_token(place.token),
      m_listener(listenOn(place.masterAddress, place.masterPort)),
      m_closeBy(std::numeric_limits<double>::infinity()),
      m_thread([this] { serve(); })
{}

RendezvousServer::~RendezvousServer()
{
    constexpr double kLingerSeconds = 3;
    m_closeBy = steadySeconds() + kLingerSeconds;
    m_wakeUp.writeEnd.close();
    m_thread.join();
}

void RendezvousServer::serve()
{
    while (std::isinf(m_closeBy) || (!m_clients.empty() && steadySeconds() < m_closeBy)) {
        std::vector<int> watched = {m_listener.get(), std::isinf(m_closeBy) ? m_wakeUp.readEnd.get() : -1};
        for (const Client& client : m_clients) {
            watched.push_back(client.socket.descriptor());
        }
        waitForInput(watched, 1);

        if (FileDescriptor accepted(accept4(m_listener.get(), nullptr, nullptr, SOCK_CLOEXEC)); accepted.isOpen()) {
            m_clients.push_back({LineSocket(std::move(accepted))});
        }
        for (Client& client : m_clients) {
            while (const auto line = client.socket.receive(0)) {
                answer(client, *line);
            }
            if (!client.socket.isOpen() && !client.rank.empty()) {
                m_table.try_emplace("first_gone", client.rank);
            }
        }
        m_clients.remove_if([](const Client& client) { return !client.socket.isOpen(); });
    }
}

void RendezvousServer::answer(Client& client, const std::string& line)
{
    const std::vector<std::string> words = split(line, ' ');
    if (words.size() == 3 && words[0] == "hello" && words[2] == m_token) {
        client.rank = words[1];
        m_table["joined/" + client.rank] = "";
    } else if (!client.rank.empty() && words.size() == 3 && words[0] == "set") {
        m_table[words[1]] = words[2];
    } else if (!client.rank.empty() && words.size() == 2 && words[0] == "get") {
        client.socket.send(m_table.contains(words[1]) ? '+' + m_table[words[1]] : "-");
    } else {
        client.socket.close();
    }
}

} // namespace shardtune
