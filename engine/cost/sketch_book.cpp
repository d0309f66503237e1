#include "engine/cost/sketch_book.h"

namespace shardtune {
namespace {

Job subjectOf(const Job& job)
{
    Job subject{.model = job.model, .options = job.options};
    subject.model.layers = 1;
    return subject;
}

} // namespace

SketchBook::Key SketchBook::keyOf(const Job& job)
{
    const Strategy& s = job.strategy;
    return {s.mp, s.cp, s.ep, s.microBatch, static_cast<int>(s.recompute()), job.splitsSequence() ? 1 : 0};
}

SketchBook::SketchBook(const Job& job) : m_subject(subjectOf(job)) {}

bool SketchBook::serves(const Job& job) const
{
    return subjectOf(job) == m_subject;
}

const Sketch& SketchBook::sketchFor(const Job& job)
{
    const Key key = keyOf(job);
    {
        const std::scoped_lock lock(m_mutex);
        if (const auto found = m_sketches.find(key); found != m_sketches.end()) {
            return found->second;
        }
    }
    // Made outside the lock, so that threads do not wait for each other. If two make the same, the first is kept.
    Sketch sketch = sketchOf(job);
    const std::scoped_lock lock(m_mutex);
    return m_sketches.try_emplace(key, std::move(sketch)).first->second;
}

} // namespace shardtune
