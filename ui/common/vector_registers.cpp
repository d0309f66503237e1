#include "ui/common/vector_registers.h"

namespace shardtune::ui {

void clearVectorRegisters()
{
#ifdef __x86_64__
    // In assembly, since the intrinsic would need this file compiled for processors with AVX alone.
    if (__builtin_cpu_supports("avx")) {
        asm volatile("vzeroupper");
    }
#endif
}

} // namespace shardtune::ui
