#include "engine/config/transport.h"

#include "engine/base/text.h"

namespace shardtune {

Transport transportOf(const Config& config)
{
    if (config.cluster.transport) {
        return *config.cluster.transport;
    }
    const auto variable = [&](const std::string& name) {
        const Environment& environment = config.launch.environment;
        std::string value = environment.contains(name) ? environment.at(name) : "";
        for (const std::string& word : config.launch.command) {
            value = word.starts_with(name + '=') ? word.substr(name.size() + 1) : value;
        }
        return lowerCase(value);
    };
    if (variable("NCCL_NET") == "socket") {
        return Transport::Tcp;
    }
    // EFA is a plugin, so jobs that use it often turn InfiniBand off.
    if (variable("FI_PROVIDER") == "efa" || variable("FI_EFA_USE_DEVICE_RDMA") == "1") {
        return Transport::Efa;
    }
    if (variable("NCCL_IB_DISABLE") == "1" && variable("NCCL_NET").empty()) {
        return Transport::Tcp;
    }
    if (variable("NCCL_NET_GDR_LEVEL") == "0" || variable("NCCL_NET_GDR_LEVEL") == "loc") {
        return Transport::HostRdma;
    }
    return parseInteger(variable("NCCL_IB_GID_INDEX")) > 0 ? Transport::Roce : Transport::InfiniBand;
}

} // namespace shardtune
