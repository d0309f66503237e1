#pragma once

#include "engine/runtime/backend.h"

namespace gloo {
class Context;
}

namespace shardtune {

/// Carries out transfers on one Gloo context, with NCCL's meaning. One at a time, and each is done when it returns.
class GlooTransfers {
public:
    explicit GlooTransfers(std::shared_ptr<gloo::Context> context) : m_context(std::move(context)) {}

    /// Throws CommunicationError.
    void run(const Transfer& transfer);

private:
    template <typename Element>
    void runAs(const Transfer& transfer);
    void reduceScatter(const Transfer& transfer);
    /// Either peer may be -1.
    void exchange(const void* input, int to, void* output, int from, std::size_t bytes);
    char* scratch(std::size_t bytes);

    std::shared_ptr<gloo::Context> m_context;
    std::vector<char> m_scratch;
};

} // namespace shardtune
