#pragma once

#include "engine/program/program.h"

// What the passes do to a program's list of operations.
namespace shardtune {

inline constexpr Site kStartup{Phase::Startup};
inline constexpr Site kPrepare{Phase::Prepare};
inline constexpr Site kUpdate{Phase::Update};

/// Collects insertions and removals by position, and makes them all at once, so that positions stay valid meanwhile.
class Edits {
public:
    explicit Edits(Program& program);

    /// The new operation takes the site of its neighbour. Several at one position keep their order.
    void insertBefore(int position, Op op);
    void insertAfter(int position, Op op);
    void remove(int position) { m_removed.at(position) = true; }
    void apply();

private:
    Program& m_program;
    std::multimap<int, Op> m_before;
    std::multimap<int, Op> m_after;
    std::vector<bool> m_removed;
};

/// Adds operations at the start or the end of their phase, which is Startup, Prepare or Update.
void prependToPhase(Program& program, Site site, std::vector<Op> ops);
void appendToPhase(Program& program, Site site, std::vector<Op> ops);

/// For each tensor, the position of the last Forward or Backward operation that computes it, or -1.
std::vector<int> lastWriters(const Program& program);

/// The parameters in the order in which the backward pass finishes their gradients.
std::vector<Parameter> inGradientOrder(const Program& program);

/// Lays tensors of one type end to end in a new one, padded to a multiple, and makes them views of it.
TensorId pack(Program& program, std::span<const TensorId> members, const std::string& name, std::int64_t multiple = 1);

Op fill(TensorId tensor, double value);
Op allReduceInPlace(TensorId tensor, Group group);

/// Lets the communication at `position` run beside the operations up to `until`, and keeps its tensors that long.
void overlap(Program& program, Edits& edits, int position, int until);

} // namespace shardtune
