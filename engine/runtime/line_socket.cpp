#include "engine/runtime/line_socket.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/core/units.h"

#include <array>
#include <memory>

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

namespace shardtune {
namespace {

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Addresses resolve(const std::string& address, int port)
{
    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int status = getaddrinfo(address.c_str(), concat(port).c_str(), &hints, &found); status != 0) {
        throw Error(concat("cannot find ", address, ": ", gai_strerror(status)));
    }
    return {found, freeaddrinfo};
}

void switchOn(const FileDescriptor& socket, int level, int option)
{
    const int on = 1;
    setsockopt(socket.get(), level, option, &on, sizeof on);
}

std::pair<std::string, std::string> localEndOf(int socket)
{
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (getsockname(socket, generic, &size) != 0 || getnameinfo(generic, size, host.data(), host.size(), port.data(),
                                                                port.size(), NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
        throw Error("cannot tell this rank's own address");
    }
    return {host.data(), port.data()};
}

} // namespace

LineSocket::LineSocket(FileDescriptor socket) : m_socket(std::move(socket))
{
    switchOn(m_socket, IPPROTO_TCP, TCP_NODELAY);
    m_socket.makeNonBlocking();
}

void LineSocket::send(const std::string& line)
{
    if (isOpen() && !writeAll(descriptor(), line + '\n')) {
        close();
    }
}

std::optional<std::string> LineSocket::receive(double seconds)
{
    constexpr std::size_t kLongestLine = std::size_t{4} << 20U;
    const double deadline = steadySeconds() + seconds;
    while (isOpen() && !contains(m_received, "\n")) {
        waitForInput(std::array{descriptor()}, deadline - steadySeconds());
        std::array<char, 16384> buffer;
        const auto bytes = readSome(descriptor(), buffer);
        if (!bytes || m_received.size() > kLongestLine) {
            close();
        } else if (bytes->empty() && steadySeconds() >= deadline) {
            break;
        } else {
            m_received += *bytes;
        }
    }
    const std::size_t end = m_received.find('\n');
    if (end == std::string::npos) {
        return std::nullopt;
    }
    std::string line = m_received.substr(0, end);
    m_received.erase(0, end + 1);
    return line;
}

FileDescriptor listenOn(const std::string& address, int port)
{
    const Addresses found = resolve(address, port);
    FileDescriptor listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    switchOn(listener, SOL_SOCKET, SO_REUSEADDR);
    if (bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
        throw Error(withSystemReason(concat("cannot listen on ", address, ':', port)));
    }
    return listener;
}

FileDescriptor connectTo(const std::string& address, int port)
{
    const Addresses found = resolve(address, port);
    FileDescriptor connection(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval patience{.tv_sec = 5};
    setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(connection.get(), found->ai_addr, found->ai_addrlen) != 0) {
        connection.close();
    }
    return connection;
}

int portOf(int socket)
{
    return std::stoi(localEndOf(socket).second);
}

std::string localAddressOf(int socket)
{
    return localEndOf(socket).first;
}

} // namespace shardtune
