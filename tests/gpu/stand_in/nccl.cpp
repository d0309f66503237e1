#include "tests/gpu/stand_in/fabric.h"
#include "tests/gpu/stand_in/stand_in.h"

#include <nccl.h>

#include <thread>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): the names are
// NCCL's.
struct ncclComm {
    std::shared_ptr<shardtune::test::stand_in::Fabric> fabric;
    int member = 0;
    bool dead = false;
    bool finalized = false;
    /// A call takes effect only after the caller has polled for it, and is in progress until then.
    std::function<bool()> inProgress;
    int polls = 0;
};

namespace shardtune::test::stand_in {
namespace {

struct GroupedCalls {
    bool isOpen = false;
    ncclComm_t communicator = nullptr;
    cudaStream_t stream = nullptr;
    std::vector<Transfer> calls;
};

thread_local GroupedCalls currentGroup;
std::mutex registryMutex;
std::map<std::string, std::shared_ptr<Fabric>> fabrics;
/// Kept for ever, so that the use of a dead handle can be reported.
std::list<ncclComm> handles;

void requireReady(ncclComm_t communicator)
{
    require(!communicator->dead && !communicator->finalized, "a communicator must not be used after its end");
    require(!communicator->inProgress, "a call must wait until the last is no longer in progress");
}

ncclResult_t startCalls(ncclComm_t communicator, cudaStream_t stream, const std::vector<Transfer>& calls)
{
    requireReady(communicator);
    communicator->inProgress = [=] {
        enqueue(stream,
                [fabric = communicator->fabric, member = communicator->member, calls] { fabric->run(member, calls); });
        return true;
    };
    return ncclInProgress;
}

ncclResult_t submit(Transfer call, ncclDataType_t type, ncclRedOp_t reduction, ncclComm_t communicator,
                    cudaStream_t stream)
{
    if (call.peer < 0 || call.peer >= communicator->fabric->members()) {
        return ncclInvalidArgument;
    }
    call.type =
        type == ncclFloat32 ? DataType::Float32 : (type == ncclFloat16 ? DataType::Float16 : DataType::BFloat16);
    call.takesMaximum = reduction == ncclMax;
    if (!currentGroup.isOpen) {
        return startCalls(communicator, stream, {call});
    }
    currentGroup.communicator = communicator;
    currentGroup.stream = stream;
    currentGroup.calls.push_back(call);
    return ncclSuccess;
}

ncclResult_t endCommunicator(ncclComm_t communicator)
{
    require(!std::exchange(communicator->dead, true), "a communicator must end only once");
    --machine().liveCommunicators;
    return ncclSuccess;
}

Transfer callOf(Collective collective, const void* input, void* output, size_t count, int peer = 0)
{
    return {.collective = collective,
            .input = input,
            .output = output,
            .count = static_cast<std::int64_t>(count),
            .peer = peer};
}

} // namespace
} // namespace shardtune::test::stand_in

using namespace shardtune::test::stand_in;
using shardtune::Collective;

const char* ncclGetErrorString(ncclResult_t result)
{
    return result == ncclRemoteError ? "remote process exited or there was a network error"
                                     : "an error of the stand-in";
}
const char* ncclGetLastError(ncclComm_t)
{
    return "the stand-in's detail";
}

ncclResult_t ncclGetVersion(int* version)
{
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id)
{
    // Zeros and line feeds come first, so that only a binary-safe copy arrives.
    static std::atomic<int> issued = 0;
    *id = {{'\0', '\n', ' ', '\xFF'}};
    std::to_string(++issued).copy(id->internal + 100, 20);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* result, int members, ncclUniqueId id, int member, ncclConfig_t* config)
{
    require(currentDevice() >= 0, "cudaSetDevice must come before ncclCommInitRankConfig");
    require(config->blocking == 0 && config->size == sizeof *config,
            "a communicator must be non-blocking, from NCCL_CONFIG_INITIALIZER");
    const std::scoped_lock lock(registryMutex);
    const auto fabric =
        fabrics.try_emplace({id.internal, sizeof id.internal}, std::make_shared<Fabric>(members)).first->second;
    require(!fabric->isComplete() && fabric->members() == members, "each communicator needs a fresh id");
    if (!fabric->join(currentDevice())) {
        return ncclInvalidUsage;
    }
    ++machine().liveCommunicators;
    *result = &handles.emplace_back(
        ncclComm{.fabric = fabric, .member = member, .inProgress = [fabric] { return fabric->isComplete(); }});
    return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t communicator, ncclResult_t* state)
{
    require(!communicator->dead, "a communicator must not be polled after its end");
    if (communicator->inProgress && ++communicator->polls % 3 == 0 && communicator->inProgress()) {
        communicator->inProgress = nullptr;
    }
    *state = machine().networkIsDown ? ncclRemoteError : (communicator->inProgress ? ncclInProgress : ncclSuccess);
    return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t communicator)
{
    requireReady(communicator);
    communicator->finalized = true;
    communicator->inProgress = [] { return true; };
    return ncclInProgress;
}

ncclResult_t ncclCommDestroy(ncclComm_t communicator)
{
    require(communicator->finalized && !communicator->inProgress,
            "ncclCommDestroy can block unless the communicator is finalized");
    return endCommunicator(communicator);
}

ncclResult_t ncclCommAbort(ncclComm_t communicator)
{
    ++machine().aborts;
    communicator->fabric->abort(communicator->member);
    return endCommunicator(communicator);
}

ncclResult_t ncclGroupStart()
{
    require(!std::exchange(currentGroup.isOpen, true), "the stand-in has no nested groups");
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd()
{
    const GroupedCalls group = std::exchange(currentGroup, {});
    return group.isOpen ? startCalls(group.communicator, group.stream, group.calls) : ncclInvalidUsage;
}

ncclResult_t ncclAllReduce(const void* in, void* out, size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t comm, cudaStream_t stream)
{
    return submit(callOf(Collective::AllReduce, in, out, count), type, op, comm, stream);
}

ncclResult_t ncclAllGather(const void* in, void* out, size_t count, ncclDataType_t type, ncclComm_t comm,
                           cudaStream_t stream)
{
    return submit(callOf(Collective::AllGather, in, out, count), type, ncclSum, comm, stream);
}

ncclResult_t ncclReduceScatter(const void* in, void* out, size_t count, ncclDataType_t type, ncclRedOp_t op,
                               ncclComm_t comm, cudaStream_t stream)
{
    return submit(callOf(Collective::ReduceScatter, in, out, count), type, op, comm, stream);
}

ncclResult_t ncclBroadcast(const void* in, void* out, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                           cudaStream_t stream)
{
    return submit(callOf(Collective::Broadcast, in, out, count, root), type, ncclSum, comm, stream);
}

ncclResult_t ncclReduce(const void* in, void* out, size_t count, ncclDataType_t type, ncclRedOp_t op, int root,
                        ncclComm_t comm, cudaStream_t stream)
{
    return submit(callOf(Collective::Reduce, in, out, count, root), type, op, comm, stream);
}

ncclResult_t ncclSend(const void* in, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream)
{
    return submit(callOf(Collective::Send, in, nullptr, count, peer), type, ncclSum, comm, stream);
}

ncclResult_t ncclRecv(void* out, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream)
{
    return submit(callOf(Collective::Receive, nullptr, out, count, peer), type, ncclSum, comm, stream);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
