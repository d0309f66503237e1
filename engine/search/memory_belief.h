#pragma once

#include "engine/cost/estimate.h"

#include <array>
#include <optional>

namespace shardtune {

/// What is believed of the candidates' memory.
///
/// The predictions may be off by a factor for each kind of memory, the usable amount by another, and a reading may hold
/// what is no tensor at all. The belief about these few unknowns is kept normal: a reading corrects it exactly, and the
/// bare fact that a trial fitted or did not, by matching mean and variance.
class MemoryBelief {
public:
    /// `usableBytes` is unknown for CPU ranks without a limit.
    MemoryBelief(double error, std::optional<double> usableBytes);

    void learnOutcome(const Estimate& estimate, bool fitted);
    void learnReading(const Estimate& estimate, double bytes);

    double fitChance(const Estimate& estimate) const;
    /// Of the tensors and the allocator's overhead.
    double expectedBytes(const Estimate& estimate) const;
    /// Of the whole process, as a trial would report it.
    double expectedReading(const Estimate& estimate) const;
    double chanceOfReadingBelow(const Estimate& estimate, double bytes) const;

private:
    enum Unknown { All, States, Activations, Logits, Rest, Kernels, Capacity, Untracked, UnknownCount };
    using Vector = std::array<double, UnknownCount>;

    /// A quantity in bytes that depends linearly on the unknowns.
    struct Quantity {
        double mean = 0;
        double variance = 0;
        /// With each unknown.
        Vector covariances{};
    };

    Quantity quantityOf(const Estimate& estimate, Unknown extra, double extraWeight, double leastError) const;
    Quantity excessOf(const Estimate& estimate) const;
    Quantity readingOf(const Estimate& estimate) const;
    void correct(const Quantity& quantity, double shift, double narrowing);

    double m_error;
    std::optional<double> m_usableBytes;
    Vector m_means{};
    std::array<Vector, UnknownCount> m_covariances{};
};

} // namespace shardtune
