#pragma once

#include "engine/cost/link.h"
#include "engine/cost/work.h"

namespace shardtune {

/// The part of a strategy that changes how fast a layer's operations run, but not what they are.
struct Execution {
    int expertRanks = 1;
    bool overlapsTensor = false;
    bool overlapsExperts = false;
    Dispatcher dispatcher = Dispatcher::AllToAll;
    CudaGraphs cudaGraphs = CudaGraphs::None;

    /// Whether a CUDA graph replays the operation. Graphs of single modules leave out the routed experts.
    bool captures(const Work& work) const
    {
        return cudaGraphs == CudaGraphs::Full || (cudaGraphs != CudaGraphs::None && !work.isOfExperts);
    }
};

/// The times of single operations, for both the estimate and the simulation. The cost inputs must outlive this object.
class Prices {
public:
    explicit Prices(const CostInputs& inputs);

    const Constants& constants() const { return m_constants; }

    /// Device time of a kernel; 0 for communication.
    double kernelSeconds(const Work& work, const Execution& execution) const;
    double optimizerSeconds(double bytes, double flops = 0) const
    {
        return bytes * m_optimizerSecondsPerByte + flops * m_secondsPerGemmFlop;
    }
    /// The tokens of the fullest EP rank, over the mean.
    double expertLoad(const Execution& execution) const;
    /// The time of the dispatcher's messages on that link, over NCCL's.
    double dispatchFactor(const Execution& execution, const Link& link) const;
    /// The share of a message's time that can overlap the kernels after it.
    double hiddenShare(const Work& work) const;

    /// Host time to launch the operation.
    double launchSeconds(const Work& work, const Execution& execution, const GroupLinks& links) const;
    /// The share of that time for which the device idles even under a fast host. The host has to wait for the router's
    /// counts before it can launch the experts, and so loses its lead.
    double stalledShare(const Work& work) const;

    // The framework's fixed overheads, during which the device is idle.
    double microBatchSeconds(const Execution& execution) const
    {
        return execution.cudaGraphs == CudaGraphs::Full ? 0 : m_constants.microBatchMs / 1000;
    }
    double stepSeconds(int layers) const { return (m_constants.stepMs + layers * m_constants.layerStepMs) / 1000; }

private:
    double gemmSeconds(const Work& work, const Execution& execution) const;
    double flashSeconds(const Work& work) const;
    /// The bytes that a kernel limited by memory moves, over those of its operands.
    double trafficOf(const Work& work) const;
    double launchesOf(const Work& work) const;
    /// How many times as fast as in the job's own type a GEMM runs in this one.
    double speedUpOf(DataType type) const;

    const Constants& m_constants;
    const Machine& m_machine;
    const ProgramOptions& m_options;
    double m_secondsPerFlop;
    double m_secondsPerGemmFlop;
    double m_secondsPerByte;
    double m_optimizerSecondsPerByte;
};

} // namespace shardtune
