#pragma once

#include "engine/runtime/backend.h"
#include "engine/runtime/cuda/cuda_handles.h"

#include <nccl.h>

namespace shardtune {

class NcclCommunicator;

/// Keeps a rank from hanging on its peers: whenever the host waits, it looks for errors, lost ranks and the deadline.
/// Once anything has failed it aborts every communicator, which frees the GPU from their kernels.
class NcclWatch {
public:
    NcclWatch(Rendezvous& rendezvous, double timeoutSeconds)
        : m_rendezvous(rendezvous), m_timeoutSeconds(timeoutSeconds)
    {}

    /// Throws CommunicationError.
    void check(double secondsWaited);
    [[noreturn]] void fail(const std::string& reason);

private:
    friend class NcclCommunicator;

    Rendezvous& m_rendezvous;
    double m_timeoutSeconds;
    double m_nextRollCall = 0;
    std::vector<NcclCommunicator*> m_communicators;
};

/// A non-blocking NCCL communicator with a stream of its own.
class NcclCommunicator final : public Communicator {
public:
    NcclCommunicator(NcclWatch& watch, cudaStream_t computeStream, int member, int members);
    ~NcclCommunicator() override;
    NcclCommunicator(const NcclCommunicator&) = delete;
    NcclCommunicator& operator=(const NcclCommunicator&) = delete;

    void join(const ncclUniqueId& id);
    std::shared_ptr<PendingTransfer> start(const Transfer& transfer) override;
    void run(const Transfer& transfer) override;

private:
    friend class NcclWatch;

    void enqueue(const Transfer& transfer, cudaStream_t stream);
    ncclResult_t exchangeInGroup(const Transfer& transfer, cudaStream_t stream);
    /// Polls until the last call is no longer in progress. No other call is allowed before that.
    void settle(ncclResult_t result, std::string_view attempt);
    /// Fails the job on an error.
    ncclResult_t state(std::string_view attempt);
    void abort();

    NcclWatch& m_watch;
    cudaStream_t m_computeStream;
    Stream m_stream;
    int m_member;
    int m_members;
    ncclComm_t m_handle = nullptr;
    std::shared_ptr<PendingTransfer> m_latest;
};

} // namespace shardtune
