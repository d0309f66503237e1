#include "engine/runtime/rendezvous.h"

#include "engine/core/text.h"
#include "engine/core/units.h"

#include <algorithm>
#include <charconv>
#include <csignal>
#include <numeric>

namespace shardtune {
namespace {

std::string toHex(std::string_view bytes)
{
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string hex;
    for (const char c : bytes) {
        hex += {kDigits[static_cast<unsigned char>(c) / 16], kDigits[static_cast<unsigned char>(c) % 16]};
    }
    return hex;
}

std::string fromHex(std::string_view hex)
{
    std::string bytes;
    for (; hex.size() >= 2; hex.remove_prefix(2)) {
        unsigned byte = 0;
        std::from_chars(hex.data(), hex.data() + 2, byte, 16);
        bytes += static_cast<char>(byte);
    }
    return bytes;
}

/// Asks again, ever less often, until the answer is yes or the time is up.
template <typename Question>
bool pollFor(double seconds, Question question)
{
    const double deadline = steadySeconds() + seconds;
    for (double pause = 1e-4; !question(); pause = std::min(pause * 1.5, 0.02)) {
        if (steadySeconds() >= deadline) {
            return false;
        }
        std::this_thread::sleep_for(std::chrono::duration<double>(pause));
    }
    return true;
}

std::string rankList(const std::vector<int>& ranks)
{
    constexpr std::size_t kMostNamed = 16;
    const auto named = std::span(ranks).first(std::min(ranks.size(), kMostNamed));
    return concat(ranks.size() == 1 ? "rank " : "ranks ", join(named, ", "),
                  ranks.size() > kMostNamed ? concat(" and ", ranks.size() - kMostNamed, " more") : "");
}

} // namespace

Rendezvous::Rendezvous(const WorkerPlace& place) : m_place(place)
{
    signal(SIGPIPE, SIG_IGN);
    const int port = place.rank == 0 ? m_server.emplace(place).port() : place.masterPort;
    FileDescriptor connection;
    const auto connects = [&] { return (connection = connectTo(place.masterAddress, port)).isOpen(); };
    if (!pollFor(place.timeoutSeconds, connects)) {
        throw Error(concat("rank 0 did not come up at ", place.masterAddress, ':', place.masterPort, " within ",
                           formatDuration(place.timeoutSeconds)));
    }
    m_socket.emplace(std::move(connection));
    m_socket->send(concat("hello ", place.rank, ' ', place.token));
    if (const std::vector<int> missing = awaitAll("joined", place.timeoutSeconds); !missing.empty()) {
        throw Error(concat(rankList(missing), " did not join within ", formatDuration(place.timeoutSeconds)));
    }
}

std::optional<std::string> Rendezvous::lookUp(const std::string& key)
{
    constexpr double kAnswerSeconds = 10;
    m_socket->send("get " + key);
    const auto answer = m_socket->receive(std::min(m_place.timeoutSeconds, kAnswerSeconds));
    if (!answer) {
        if (m_hostFault.empty()) {
            m_hostFault = m_socket->isOpen() ? "rank 0 has stalled" : "rank 0 has died";
        }
        m_socket->close();
        throw CommunicationError("the rendezvous does not answer");
    }
    return answer->starts_with('+') ? std::optional(answer->substr(1)) : std::nullopt;
}

void Rendezvous::publish(const std::string& key, std::string_view bytes)
{
    m_socket->send(concat("set ", key, ' ', toHex(bytes)));
}

std::string Rendezvous::fetch(const std::string& key)
{
    // The key is asked for last, since a rank may publish it and then leave in good order.
    pollFor(m_place.timeoutSeconds, [&] { return lookUp(key) || firstGone(); });
    const auto value = lookUp(key);
    if (!value) {
        throw CommunicationError("gave up waiting for " + key);
    }
    return fromHex(*value);
}

std::vector<int> Rendezvous::awaitAll(const std::string& prefix, double seconds)
{
    std::vector<int> missing(m_place.ranks);
    std::iota(missing.begin(), missing.end(), 0);
    const auto isThere = [&](int rank) { return lookUp(concat(prefix, '/', rank)).has_value(); };
    pollFor(seconds, [&] {
        while (!missing.empty() && isThere(missing.back())) {
            missing.pop_back();
        }
        return missing.empty() || firstGone();
    });
    std::erase_if(missing, isThere);
    return missing;
}

void Rendezvous::barrier(const std::string& name)
{
    publish(concat(name, '/', m_place.rank), "");
    if (!awaitAll(name, m_place.timeoutSeconds).empty()) {
        throw CommunicationError("gave up waiting at " + name);
    }
}

std::optional<int> Rendezvous::firstGone()
{
    const auto rank = parseInteger(lookUp("first_gone").value_or(""));
    return rank ? std::optional(static_cast<int>(*rank)) : std::nullopt;
}

std::string Rendezvous::findCulprit()
{
    // A roll call: ranks that are merely waiting for the culprit give up at about the same time, and answer too.
    constexpr double kRollCallSeconds = 3;
    try {
        publish(concat("gave_up/", m_place.rank), "");
        const std::vector<int> silent = awaitAll("gave_up", kRollCallSeconds);
        if (const auto gone = firstGone(); gone && std::ranges::count(silent, *gone) > 0) {
            return concat("rank ", *gone, " has died");
        }
        return silent.empty() ? "" : concat(rankList(silent), silent.size() == 1 ? " has" : " have", " stalled");
    } catch (const CommunicationError&) {
        return m_hostFault;
    }
}

std::string Rendezvous::ownAddress() const
{
    return localAddressOf(m_socket->descriptor());
}

} // namespace shardtune
