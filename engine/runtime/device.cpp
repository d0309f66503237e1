#include "engine/runtime/device.h"

namespace shardtune {

kernels::Operand advanced(kernels::Operand operand, std::int64_t elements)
{
    return {static_cast<char*>(operand.data) + elements * bytesOf(operand.type), operand.type};
}

kernels::Operand Matrices::at(int outer, int inner) const
{
    return advanced(first, outer * gridStrides[0] + inner * gridStrides[1]);
}

} // namespace shardtune
