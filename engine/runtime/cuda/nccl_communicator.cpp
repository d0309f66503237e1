#include "engine/runtime/cuda/nccl_communicator.h"

#include "engine/core/text.h"
#include "engine/core/units.h"
#include "engine/runtime/rendezvous.h"

#include <array>
#include <utility>

namespace shardtune {
namespace {

class StreamedTransfer final : public PendingTransfer {
public:
    StreamedTransfer(Event done, cudaStream_t computeStream) : m_done(std::move(done)), m_computeStream(computeStream)
    {}

    void await() override { checkCuda(cudaStreamWaitEvent(m_computeStream, m_done.get(), 0), "ordering streams"); }

private:
    Event m_done;
    cudaStream_t m_computeStream;
};

ncclDataType_t ncclTypeOf(DataType type)
{
    constexpr std::array kTypes = {ncclFloat32, ncclBfloat16, ncclFloat16, ncclInt32};
    return kTypes.at(static_cast<std::size_t>(type));
}

bool isFailure(ncclResult_t result)
{
    return result != ncclSuccess && result != ncclInProgress;
}

std::string describeFailure(ncclResult_t result, ncclComm_t handle, std::string_view attempt)
{
    const std::string detail = ncclGetLastError(handle);
    return concat(ncclGetErrorString(result), " in ", attempt, detail.empty() ? "" : " (" + detail + ')');
}

} // namespace

void NcclWatch::check(double secondsWaited)
{
    for (NcclCommunicator* communicator : m_communicators) {
        communicator->state("a transfer");
    }
    if (secondsWaited > m_timeoutSeconds) {
        fail("no progress for " + formatDuration(m_timeoutSeconds));
    }
    // NCCL does not notice a dead peer inside a node. Asking costs a round trip, so short waits are spared it.
    constexpr double kRollCallSeconds = 1;
    if (secondsWaited < kRollCallSeconds || steadySeconds() < m_nextRollCall) {
        return;
    }
    m_nextRollCall = steadySeconds() + kRollCallSeconds;
    bool someoneLeft = true;
    try {
        someoneLeft = m_rendezvous.firstGone().has_value();
    } catch (const CommunicationError& error) {
        fail(error.what());
    }
    if (someoneLeft) {
        fail("a rank has left the job");
    }
}

void NcclWatch::fail(const std::string& reason)
{
    for (NcclCommunicator* communicator : m_communicators) {
        communicator->abort();
    }
    throw CommunicationError("NCCL error: " + reason);
}

NcclCommunicator::NcclCommunicator(NcclWatch& watch, cudaStream_t computeStream, int member, int members)
    : m_watch(watch), m_computeStream(computeStream), m_stream(makeStream(true)), m_member(member), m_members(members)
{
    watch.m_communicators.push_back(this);
}

NcclCommunicator::~NcclCommunicator()
{
    // After an error the peers may never finish what is in flight, and an orderly end would wait for them.
    try {
        if (m_handle != nullptr && std::uncaught_exceptions() == 0) {
            settle(ncclCommFinalize(m_handle), "shutting down");
            ncclCommDestroy(std::exchange(m_handle, nullptr));
        }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the work is done, and the communicator is aborted.
    }
    abort();
    std::erase(m_watch.m_communicators, this);
}

void NcclCommunicator::abort()
{
    if (m_handle != nullptr) {
        ncclCommAbort(std::exchange(m_handle, nullptr));
    }
}

void NcclCommunicator::join(const ncclUniqueId& id)
{
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    settle(ncclCommInitRankConfig(&m_handle, m_members, id, m_member, &config), "connecting");
}

ncclResult_t NcclCommunicator::state(std::string_view attempt)
{
    ncclResult_t current = ncclSuccess;
    const ncclResult_t asked = m_handle != nullptr ? ncclCommGetAsyncError(m_handle, &current) : ncclSuccess;
    if (isFailure(asked) || isFailure(current)) {
        m_watch.fail(describeFailure(isFailure(asked) ? asked : current, m_handle, attempt));
    }
    return current;
}

void NcclCommunicator::settle(ncclResult_t result, std::string_view attempt)
{
    if (isFailure(result)) {
        m_watch.fail(describeFailure(result, m_handle, attempt));
    }
    const double start = steadySeconds();
    while (state(attempt) == ncclInProgress) {
        m_watch.check(steadySeconds() - start);
        std::this_thread::yield();
    }
}

std::shared_ptr<PendingTransfer> NcclCommunicator::start(const Transfer& transfer)
{
    checkCuda(cudaStreamWaitEvent(m_stream.get(), recordEvent(m_computeStream).get(), 0), "ordering streams");
    enqueue(transfer, m_stream.get());
    m_latest = std::make_shared<StreamedTransfer>(recordEvent(m_stream.get()), m_computeStream);
    return m_latest;
}

void NcclCommunicator::run(const Transfer& transfer)
{
    // With nothing to run beside, the compute stream saves two hand-overs.
    if (m_latest) {
        std::exchange(m_latest, nullptr)->await();
    }
    enqueue(transfer, m_computeStream);
}

void NcclCommunicator::enqueue(const Transfer& transfer, cudaStream_t stream)
{
    if (m_handle == nullptr) {
        throw CommunicationError("NCCL error: the communicator was aborted");
    }
    const auto& [collective, input, output, count, dataType, takesMaximum, peer] = transfer;
    const ncclDataType_t type = ncclTypeOf(dataType);
    const ncclRedOp_t reduction = takesMaximum ? ncclMax : ncclSum;
    ncclResult_t result = ncclSuccess;
    switch (collective) {
    case Collective::AllReduce:
        result = ncclAllReduce(input, output, count, type, reduction, m_handle, stream);
        break;
    case Collective::AllGather:
        result = ncclAllGather(input, output, count, type, m_handle, stream);
        break;
    case Collective::ReduceScatter:
        result = ncclReduceScatter(input, output, count, type, reduction, m_handle, stream);
        break;
    // The side that a member does not use may be an empty tensor, and NCCL checks the pointers all the same.
    case Collective::Broadcast:
        result = ncclBroadcast(peer == m_member ? input : output, output, count, type, peer, m_handle, stream);
        break;
    case Collective::Reduce:
        result = ncclReduce(input, peer == m_member ? output : const_cast<void*>(input), count, type, reduction, peer,
                            m_handle, stream);
        break;
    case Collective::Send:
        result = ncclSend(input, count, type, peer, m_handle, stream);
        break;
    case Collective::Receive:
        result = ncclRecv(output, count, type, peer, m_handle, stream);
        break;
    case Collective::AllToAll:
    case Collective::SendReceive:
        result = exchangeInGroup(transfer, stream);
        break;
    }
    settle(result, kCollectiveNames[collective]);
}

/// Sends and receives that depend on each other must be one group. ncclAlltoAll does no more, and needs 2.28.
ncclResult_t NcclCommunicator::exchangeInGroup(const Transfer& transfer, cudaStream_t stream)
{
    const ncclDataType_t type = ncclTypeOf(transfer.type);
    const bool withAll = transfer.collective == Collective::AllToAll;
    const std::int64_t shareBytes = withAll ? transfer.count * bytesOf(transfer.type) : 0;
    ncclResult_t result = ncclGroupStart();
    const auto keepFirstFailure = [&](ncclResult_t next) { result = isFailure(result) ? result : next; };
    for (int distance = 1; distance <= (withAll ? m_members : 1); ++distance) {
        const int to = (m_member + distance) % m_members;
        const int from = (m_member + m_members - distance) % m_members;
        keepFirstFailure(ncclSend(static_cast<const char*>(transfer.input) + to * shareBytes, transfer.count, type, to,
                                  m_handle, stream));
        keepFirstFailure(ncclRecv(static_cast<char*>(transfer.output) + from * shareBytes, transfer.count, type, from,
                                  m_handle, stream));
    }
    keepFirstFailure(ncclGroupEnd());
    return result;
}

} // namespace shardtune
