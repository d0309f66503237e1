#pragma once

#include "engine/trial/node/channel.h"

#include <sys/types.h>

namespace shardtune {

/// The way to one node's supervisor. Launchers differ only in these.
struct NodeRoute {
    /// The command that starts the supervisor there, with its standard input and output connected to here.
    std::vector<std::string> supervisorCommand;
    /// How the ranks reach that node.
    std::string address;
};

/// A route for each node on which the config's launcher starts processes.
/// `cliProgram` is shardtune-cli. Throws ConfigError if the launcher cannot reach the cluster.
std::vector<NodeRoute> routesOf(const Config& config, const std::filesystem::path& cliProgram);

/// A running supervisor. Destroying the link ends the trial's processes on that node, and waits for that.
class NodeLink {
public:
    explicit NodeLink(const NodeRoute& route);
    ~NodeLink();
    NodeLink(const NodeLink&) = delete;
    NodeLink& operator=(const NodeLink&) = delete;

    Channel& channel() { return *m_channel; }
    /// For a supervisor that no longer answers.
    void kill() const;

private:
    std::optional<Channel> m_channel;
    pid_t m_process = 0;
};

/// Asks each node what it has. Throws Error.
std::vector<NodeDescription> describeNodes(std::span<const NodeRoute> routes);

} // namespace shardtune
