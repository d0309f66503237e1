#pragma once

#include "engine/runtime/kernels/numbers.h"

namespace shardtune {

/// A kernel's team on a CPU: one thread, and loops that the compiler vectorises if no operand needs converting.
template <bool OnlyFloat32>
struct SerialTeam {
    float load(const kernels::Operand& x, kernels::Index index) const
    {
        return OnlyFloat32 ? x.floats()[index] : x.load(index);
    }

    void store(const kernels::Operand& x, kernels::Index index, float value) const
    {
        if constexpr (OnlyFloat32) {
            x.floats()[index] = value;
        } else {
            x.store(index, value);
        }
    }

    template <typename Body>
    void forEach(int count, Body body) const
    {
#pragma omp simd
        for (int index = 0; index < count; ++index) {
            body(index);
        }
    }

    template <typename Term>
    float sum(int count, Term term) const
    {
        float total = 0;
#pragma omp simd reduction(+ : total)
        for (int index = 0; index < count; ++index) {
            total += term(index);
        }
        return total;
    }

    template <typename Term>
    float max(int count, Term term) const
    {
        float highest = kernels::kLowest;
#pragma omp simd reduction(max : highest)
        for (int index = 0; index < count; ++index) {
            highest = kernels::larger(highest, term(index));
        }
        return highest;
    }

    template <typename Body>
    void once(Body body) const
    {
        body();
    }
};

} // namespace shardtune
