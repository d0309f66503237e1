#include "engine/runtime/cuda/cuda_backend.h"

#include "engine/core/nccl_version.h"
#include "engine/runtime/cuda/cuda_device.h"
#include "engine/runtime/cuda/nccl_communicator.h"
#include "engine/runtime/rendezvous.h"

#include <algorithm>

namespace shardtune {
namespace {

/// The first with non-blocking communicators.
constexpr int kOldestNccl = NCCL_VERSION(2, 14, 0);
static_assert(NCCL_VERSION_CODE >= kOldestNccl);

class CudaBackend final : public Backend {
public:
    CudaBackend(const WorkerPlace& place, Rendezvous& rendezvous)
        : m_rank(place.rank),
          m_rendezvous(rendezvous),
          m_watch(rendezvous, place.timeoutSeconds),
          m_device(place, [this](double secondsWaited) { m_watch.check(secondsWaited); })
    {
        // The library that is loaded need not be the one whose header was compiled against.
        if (ncclGetVersion(&m_version) != ncclSuccess || m_version < kOldestNccl) {
            throw Error(
                concat(library(), " is too old; ", ncclVersionText(kOldestNccl), " is the first that can time out"));
        }
    }

    Device& device() override { return m_device; }
    std::string library() const override { return "NCCL " + ncclVersionText(m_version); }

    std::unique_ptr<Communicator> connect(const std::string& name, const std::vector<int>& members) override
    {
        const auto member = static_cast<int>(std::ranges::find(members, m_rank) - members.begin());
        ncclUniqueId id{};
        if (member == 0) {
            if (const ncclResult_t result = ncclGetUniqueId(&id); result != ncclSuccess) {
                m_watch.fail(concat(ncclGetErrorString(result), " in creating an id"));
            }
            m_rendezvous.publish(name, {id.internal, sizeof id.internal});
        } else {
            m_rendezvous.fetch(name).copy(id.internal, sizeof id.internal);
        }
        auto communicator =
            std::make_unique<NcclCommunicator>(m_watch, m_device.stream(), member, static_cast<int>(members.size()));
        communicator->join(id);
        return communicator;
    }

private:
    int m_rank;
    Rendezvous& m_rendezvous;
    NcclWatch m_watch;
    CudaDevice m_device;
    int m_version = 0;
};

} // namespace

std::unique_ptr<Backend> makeCudaBackend(const WorkerPlace& place, Rendezvous& rendezvous)
{
    // NCCL opens sockets to find its peers even inside a node. There they need not face the network.
    if (place.localRanks == place.ranks) {
        setenv("NCCL_SOCKET_IFNAME", "lo", 0);
    }
    return std::make_unique<CudaBackend>(place, rendezvous);
}

} // namespace shardtune
