#include "engine/runtime/cpu/gloo_transfers.h"

#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/alltoall.h>
#include <gloo/broadcast.h>
#include <gloo/reduce.h>

#include <algorithm>

namespace shardtune {
namespace {

void combine(const Transfer& transfer, void* out, const void* a, const void* b, std::size_t count)
{
    const kernels::Operand result{out, transfer.type};
    const kernels::Operand left{const_cast<void*>(a), transfer.type};
    const kernels::Operand right{const_cast<void*>(b), transfer.type};
    if (transfer.type == DataType::Float32 && !transfer.takesMaximum) {
#pragma omp simd
        for (std::size_t index = 0; index < count; ++index) {
            result.floats()[index] = left.floats()[index] + right.floats()[index];
        }
        return;
    }
    for (kernels::Index index = 0; index < static_cast<kernels::Index>(count); ++index) {
        result.store(index, transfer.takesMaximum ? std::max(left.load(index), right.load(index))
                                                  : left.load(index) + right.load(index));
    }
}

void copyUnlessSame(void* to, const void* from, std::size_t bytes)
{
    if (to != from) {
        std::memcpy(to, from, bytes);
    }
}

} // namespace

void GlooTransfers::run(const Transfer& transfer)
{
    const std::size_t bytes = transfer.count * bytesOf(transfer.type);
    try {
        if (bytes == 0) {
            return;
        }
        if (m_context->size == 1) {
            copyUnlessSame(transfer.output, transfer.input, bytes);
        } else if (bytesOf(transfer.type) == 2) {
            runAs<std::uint16_t>(transfer);
        } else {
            runAs<std::uint32_t>(transfer);
        }
    } catch (const std::exception& error) {
        throw CommunicationError(std::string("Gloo: ") + error.what());
    }
}

/// Gloo needs only the size of an element: the arithmetic is ours.
template <typename Element>
void GlooTransfers::runAs(const Transfer& transfer)
{
    auto* input = static_cast<Element*>(const_cast<void*>(transfer.input));
    auto* output = static_cast<Element*>(transfer.output);
    const auto count = static_cast<std::size_t>(transfer.count);
    const std::size_t bytes = count * sizeof(Element);
    const int member = m_context->rank;
    const int members = m_context->size;
    const auto reduction = [&](void* out, const void* a, const void* b, std::size_t length) {
        combine(transfer, out, a, b, length);
    };

    switch (transfer.collective) {
    case Collective::AllReduce: {
        gloo::AllreduceOptions options(m_context);
        if (input != output) {
            options.setInput(input, count);
        }
        options.setOutput(output, count);
        options.setReduceFunction(reduction);
        gloo::allreduce(options);
        break;
    }
    case Collective::AllGather: {
        copyUnlessSame(output + member * count, input, bytes);
        gloo::AllgatherOptions options(m_context);
        options.setOutput(output, count * members);
        gloo::allgather(options);
        break;
    }
    case Collective::Broadcast: {
        if (member == transfer.peer) {
            copyUnlessSame(output, input, bytes);
        }
        gloo::BroadcastOptions options(m_context);
        options.setOutput(output, count);
        options.setRoot(transfer.peer);
        gloo::broadcast(options);
        break;
    }
    case Collective::Reduce: {
        // Gloo works in the output on every member, and NCCL has one only at the root.
        Element* work = member == transfer.peer ? output : reinterpret_cast<Element*>(scratch(bytes));
        gloo::ReduceOptions options(m_context);
        if (input != work) {
            options.setInput(input, count);
        }
        options.setOutput(work, count);
        options.setRoot(transfer.peer);
        options.setReduceFunction(reduction);
        gloo::reduce(options);
        break;
    }
    case Collective::AllToAll: {
        gloo::AlltoallOptions options(m_context);
        options.setInput(input, count * members);
        options.setOutput(output, count * members);
        gloo::alltoall(options);
        break;
    }
    case Collective::ReduceScatter:
        reduceScatter(transfer);
        break;
    case Collective::SendReceive:
        exchange(input, (member + 1) % members, output, (member + members - 1) % members, bytes);
        break;
    case Collective::Send:
        exchange(input, transfer.peer, nullptr, -1, bytes);
        break;
    case Collective::Receive:
        exchange(nullptr, -1, output, transfer.peer, bytes);
        break;
    }
}

/// Gloo's own reduce-scatter shrinks the socket buffers of its context, which slows every later call a hundredfold.
void GlooTransfers::reduceScatter(const Transfer& transfer)
{
    const std::size_t bytes = transfer.count * bytesOf(transfer.type);
    const int member = m_context->rank;
    const int members = m_context->size;
    const auto shareFor = [&](int peer) { return static_cast<const char*>(transfer.input) + peer * bytes; };
    for (int distance = 1; distance < members; ++distance) {
        const int to = (member + distance) % members;
        exchange(shareFor(to), to, scratch(bytes), (member + members - distance) % members, bytes);
        combine(transfer, transfer.output, distance == 1 ? shareFor(member) : transfer.output, m_scratch.data(),
                transfer.count);
    }
}

void GlooTransfers::exchange(const void* input, int to, void* output, int from, std::size_t bytes)
{
    // Gloo's collectives number their slots from the top byte down.
    constexpr std::uint64_t kSlot = 1;
    const auto incoming = from >= 0 ? m_context->createUnboundBuffer(output, bytes) : nullptr;
    const auto outgoing = to >= 0 ? m_context->createUnboundBuffer(const_cast<void*>(input), bytes) : nullptr;
    if (incoming) {
        incoming->recv(from, kSlot);
    }
    if (outgoing) {
        outgoing->send(to, kSlot);
        outgoing->waitSend(m_context->getTimeout());
    }
    if (incoming) {
        incoming->waitRecv(m_context->getTimeout());
    }
}

char* GlooTransfers::scratch(std::size_t bytes)
{
    m_scratch.resize(std::max(m_scratch.size(), bytes));
    return m_scratch.data();
}

} // namespace shardtune
