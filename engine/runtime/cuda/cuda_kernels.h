#pragma once

#include "engine/runtime/device.h"

#include <cuda_runtime_api.h>

namespace shardtune {

/// Enqueues a kernel, with a warp for each task. This is the only code that nvcc compiles.
cudaError_t launchOnGpu(const Launch& launch, cudaStream_t stream);

} // namespace shardtune
