#pragma once

#include "engine/cost/sketch.h"

#include <array>
#include <map>
#include <mutex>

namespace shardtune {

/// The sketches of one model under one set of options. Threads may share it.
class SketchBook {
public:
    /// What of a strategy its sketch depends on.
    using Key = std::array<int, 6>;
    static Key keyOf(const Job& job);

    explicit SketchBook(const Job& job);

    /// The number of layers and the global batch may differ.
    bool serves(const Job& job) const;
    /// For a job that it serves. The reference lasts as long as the book.
    const Sketch& sketchFor(const Job& job);

private:
    Job m_subject;
    std::mutex m_mutex;
    /// By the key of a micro batch of 1.
    std::map<Key, Sketcher> m_sketchers;
    std::map<Key, Sketch> m_sketches;
};

} // namespace shardtune
