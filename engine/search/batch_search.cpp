#include "engine/search/batch_search.h"

#include "engine/core/text.h"

namespace shardtune {
namespace {

class BatchSearch final : public Search {
public:
    explicit BatchSearch(std::vector<Strategy> probes) : m_probes(std::move(probes)) {}

    Suggestion ask() override
    {
        if (!m_endReason.empty()) {
            return {.reason = m_endReason};
        }
        if (m_isWaiting || m_next == m_probes.size()) {
            return {.reason = m_isWaiting ? "the running trial decides what comes next" : "the largest batch ran too"};
        }
        m_isWaiting = true;
        return {m_probes[m_next++], m_next == 1 ? "the smallest batch" : "twice the batch that ran"};
    }

    void tell(const Observation& observation) override
    {
        m_isWaiting = false;
        if (observation.status != TrialStatus::Ok) {
            m_endReason = concat("a micro batch of ", observation.strategy.microBatch, " ended as ",
                                 kTrialStatusNames[observation.status]);
        }
    }

private:
    std::vector<Strategy> m_probes;
    std::size_t m_next = 0;
    bool m_isWaiting = false;
    std::string m_endReason;
};

} // namespace

std::unique_ptr<Search> makeBatchSearch(std::vector<Strategy> probes)
{
    return std::make_unique<BatchSearch>(std::move(probes));
}

} // namespace shardtune
