#include "engine/runtime/collective_check.h"

#include <algorithm>

namespace shardtune {
namespace {

/// Host memory for a buffer's worth of data is not needed: it passes through in pieces of this many elements.
constexpr std::int64_t kPieceElements = std::int64_t{1} << 18U;

/// Whole numbers, so small that sums are exact in any type and order. In a large group only some members add to each.
class KnownData {
public:
    explicit KnownData(const CollectiveCall& call)
        : m_call(call),
          m_sums(call.collective == Collective::AllReduce || call.collective == Collective::Reduce ||
                 call.collective == Collective::ReduceScatter)
    {}

    std::int64_t inputElements() const
    {
        return m_call.count * (m_call.collective == Collective::AllGather ? 1 : shares());
    }

    std::int64_t outputElements() const
    {
        if (m_call.collective == Collective::Reduce && m_call.member != 0) {
            return 0;
        }
        return m_call.count * (m_call.collective == Collective::ReduceScatter ? 1 : shares());
    }

    float input(int member, std::int64_t index) const
    {
        const bool contributes = !m_sums || member % stride() == index % stride();
        return contributes ? static_cast<float>(1 + (index * 7 + member * 5) % (m_sums ? 13 : 251)) : 0;
    }

    float output(std::int64_t index) const
    {
        const std::int64_t count = m_call.count;
        const int member = m_call.member;
        switch (m_call.collective) {
        case Collective::AllGather:
            return input(static_cast<int>(index / count), index % count);
        case Collective::AllToAll:
            return input(static_cast<int>(index / count), member * count + index % count);
        case Collective::Broadcast:
            return input(0, index);
        case Collective::SendReceive:
            return input((member + m_call.members - 1) % m_call.members, index);
        case Collective::ReduceScatter:
            return sum(member * count + index);
        default:
            return sum(index);
        }
    }

private:
    int shares() const { return dealsShares(m_call.collective) ? m_call.members : 1; }
    int stride() const { return (m_call.members + 15) / 16; }

    float sum(std::int64_t index) const
    {
        float total = 0;
        for (auto member = static_cast<int>(index % stride()); member < m_call.members; member += stride()) {
            total += input(member, index);
        }
        return total;
    }

    CollectiveCall m_call;
    bool m_sums;
};

} // namespace

CollectiveBuffers::CollectiveBuffers(Device& device, std::int64_t bytesEach)
    : m_device(device),
      m_allocator(device),
      m_input(m_allocator.allocate(bytesEach, "the send buffer")),
      m_output(m_allocator.allocate(bytesEach, "the receive buffer"))
{
    for (const Buffer* buffer : {&m_input, &m_output}) {
        device.run({kernels::Fill{{buffer->data()}, bytesEach / 4, 0}, kernels::blocksOf(bytesEach / 4), true});
    }
}

Transfer CollectiveBuffers::transferFor(const CollectiveCall& call, int turn) const
{
    constexpr std::int64_t kAlignment = 256;
    const std::int64_t slot = (call.bytes() / kAlignment + 1) * kAlignment;
    const std::int64_t shift = turn % std::max<std::int64_t>(m_input.bytes() / slot, 1) * slot;
    char* input = static_cast<char*>(m_input.data()) + shift;
    char* output = static_cast<char*>(m_output.data()) + shift;
    if (call.inPlace && call.collective != Collective::AllToAll && call.collective != Collective::SendReceive) {
        const std::int64_t ownShare = call.member * call.count * bytesOf(call.type);
        input = output + (call.collective == Collective::AllGather ? ownShare : 0);
        output += call.collective == Collective::ReduceScatter ? ownShare : 0;
    }
    return {.collective = call.collective, .input = input, .output = output, .count = call.count, .type = call.type};
}

std::int64_t CollectiveBuffers::countWrong(Communicator& communicator, const CollectiveCall& call)
{
    const Transfer transfer = transferFor(call);
    const KnownData data(call);
    std::vector<float> piece(std::min(kPieceElements, call.bytes()));
    const kernels::Operand onHost{piece.data(), call.type};
    const int width = bytesOf(call.type);

    // No right result is 0, so a call that writes nothing is caught.
    m_device.run({kernels::Fill{{transfer.output, call.type}, data.outputElements(), 0},
                  kernels::blocksOf(data.outputElements()), width == 4});
    for (std::int64_t first = 0; first < data.inputElements(); first += kPieceElements) {
        const std::int64_t length = std::min(kPieceElements, data.inputElements() - first);
        for (std::int64_t index = 0; index < length; ++index) {
            onHost.store(index, data.input(call.member, first + index));
        }
        m_device.copy(static_cast<char*>(const_cast<void*>(transfer.input)) + first * width, piece.data(),
                      length * width);
    }
    communicator.run(transfer);
    m_device.synchronize();

    std::int64_t wrong = 0;
    for (std::int64_t first = 0; first < data.outputElements(); first += kPieceElements) {
        const std::int64_t length = std::min(kPieceElements, data.outputElements() - first);
        m_device.copy(piece.data(), static_cast<char*>(transfer.output) + first * width, length * width);
        for (std::int64_t index = 0; index < length; ++index) {
            wrong += onHost.load(index) != data.output(first + index) ? 1 : 0;
        }
    }
    return wrong;
}

} // namespace shardtune
