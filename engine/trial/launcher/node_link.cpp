#include "engine/trial/launcher/node_link.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/core/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <list>

namespace shardtune {
namespace {

/// Throws Error.
NodeDescription awaitDescription(NodeLink& link, double giveUpAt)
{
    Channel& channel = link.channel();
    while (channel.isOpen() && steadySeconds() < giveUpAt) {
        waitForInput(std::array{channel.inputDescriptor()}, 1);
        for (const Message& message : channel.receive()) {
            if (message.kind == MessageKind::Description) {
                return decodeBody<NodeDescription>(message.body);
            }
            if (message.kind == MessageKind::Failed) {
                throw Error(message.body);
            }
        }
    }
    link.kill();
    const std::string said = link.lastErrors();
    throw Error(said.empty() ? "its supervisor did not answer" : said);
}

Channel channelTo(Child& child, const std::string& preamble)
{
    // If this fails the child has ended, which the channel then reports.
    writeAll(child.input.get(), preamble);
    return {std::move(child.output), std::move(child.input)};
}

} // namespace

NodeLink::NodeLink(const NodeRoute& route)
    : m_child(route.supervisorCommand), m_channel(channelTo(m_child, route.preamble))
{
    m_channel.expectGreeting();
}

void NodeLink::kill() const
{
    m_child.sendSignal(SIGKILL);
}

std::vector<NodeDescription> describeNodes(std::span<const NodeRoute> routes, const NodeNeeds& needed)
{
    constexpr double kPatienceSeconds = 300;
    std::list<NodeLink> links;
    for (const NodeRoute& route : routes) {
        links.emplace_back(route).channel().send(MessageKind::Describe, 0, encodeBody(needed));
    }
    const double giveUpAt = steadySeconds() + kPatienceSeconds;
    std::vector<NodeDescription> nodes;
    std::vector<std::string> failures;
    auto route = routes.begin();
    for (NodeLink& link : links) {
        const std::string& name = (route++)->name;
        try {
            nodes.push_back(awaitDescription(link, giveUpAt));
            nodes.back().host = name.empty() ? nodes.back().host : name;
        } catch (const Error& error) {
            failures.push_back(fmt::format("cannot use {}: {}", name.empty() ? "this machine" : name, error.what()));
        }
    }
    if (!failures.empty()) {
        throw InputError(join(failures, "\n"));
    }
    return nodes;
}

} // namespace shardtune
