#pragma once

#include "engine/core/file_descriptor.h"

#include <string>

namespace shardtune {

/// A TCP connection that carries short lines.
class LineSocket {
public:
    explicit LineSocket(FileDescriptor socket);

    bool isOpen() const { return m_socket.isOpen(); }
    int descriptor() const { return m_socket.get(); }
    void close() { m_socket.close(); }

    void send(const std::string& line);
    /// Nothing if no whole line comes in that time, or the connection ends.
    std::optional<std::string> receive(double seconds);

private:
    FileDescriptor m_socket;
    std::string m_received;
};

/// Listens on that address alone. Throws Error.
FileDescriptor listenOn(const std::string& address, int port);
/// Closed if nobody answers there. Throws Error if the address means nothing.
FileDescriptor connectTo(const std::string& address, int port);

/// The port that a listener was given.
int portOf(int socket);
/// This end's address on a connection, which is one that the other end can reach.
std::string localAddressOf(int socket);

} // namespace shardtune
