#include "engine/trial/launcher.h"

#include "engine/config/diagnostics.h"
#include "engine/core/units.h"
#include "engine/trial/node/spawn.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

namespace shardtune {

std::vector<NodeRoute> routesOf(const Config& config, const std::filesystem::path& cliProgram)
{
    if (config.launch.launcher == LauncherKind::Local && config.cluster.nodes > 1) {
        throw ConfigError(
            config.file.string(), "nodes",
            fmt::format(
                R"(is {}; expected 1 with the local launcher. The "command" launcher can run a program that spans nodes, such as mpirun)",
                config.cluster.nodes));
    }
    return {{{cliProgram.string(), "supervise"}, "127.0.0.1"}};
}

NodeLink::NodeLink(const NodeRoute& route)
{
    signal(SIGPIPE, SIG_IGN);
    Pipe toNode = makePipe();
    Pipe fromNode = makePipe();
    m_process = spawn({.arguments = route.supervisorCommand,
                       .environment = currentEnvironment(),
                       .streams = {toNode.readEnd.get(), fromNode.writeEnd.get(), STDERR_FILENO}});
    m_channel.emplace(std::move(fromNode.readEnd), std::move(toNode.writeEnd));
}

NodeLink::~NodeLink()
{
    m_channel.reset();
    // A process stuck in the kernel can keep its supervisor waiting for ever. It is left to that.
    const double giveUpAt = steadySeconds() + 6;
    while (waitpid(m_process, nullptr, WNOHANG) == 0 && steadySeconds() < giveUpAt) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

void NodeLink::kill() const
{
    ::kill(m_process, SIGKILL);
}

namespace {

NodeDescription describeNode(const NodeRoute& route)
{
    constexpr double kPatienceSeconds = 120;
    NodeLink link(route);
    Channel& channel = link.channel();
    channel.send(MessageKind::Describe);
    const double giveUpAt = steadySeconds() + kPatienceSeconds;
    while (channel.isOpen() && steadySeconds() < giveUpAt) {
        waitForInput(std::array{channel.inputDescriptor()}, 1);
        for (const Message& message : channel.receive()) {
            if (message.kind == MessageKind::Description) {
                return decodeBody<NodeDescription>(message.body);
            }
        }
    }
    throw Error(fmt::format("the supervisor on {} did not answer", route.address));
}

} // namespace

std::vector<NodeDescription> describeNodes(std::span<const NodeRoute> routes)
{
    std::vector<NodeDescription> nodes;
    std::ranges::transform(routes, std::back_inserter(nodes), describeNode);
    return nodes;
}

} // namespace shardtune
