#pragma once

#include "engine/cost/link.h"
#include "engine/cost/work.h"

namespace shardtune {

/// What single operations cost in a setting, which must outlive it. The estimate and the simulation both pay these.
class Prices {
public:
    explicit Prices(const Setting& setting);

    /// On the device, for work that is no message.
    double kernelSeconds(const Work& work) const;
    double optimizerSeconds(double bytes) const { return bytes * m_optimizerSecondsPerByte; }
    /// On the host, to issue it.
    double launchSeconds(const Work& work, const GroupLinks& links) const;
    /// The share of a message that can run beside the kernels after it.
    double hiddenShare(const Work& work) const;

    // The framework's idle times.
    double microBatchSeconds() const { return m_constants.microBatchMs / 1000; }
    double handoverSeconds() const { return m_constants.handoverMs / 1000; }
    double stepSeconds(int layers) const { return (m_constants.stepMs + layers * m_constants.layerStepMs) / 1000; }

private:
    double flashSeconds(const Work& work) const;

    const Constants& m_constants;
    const ModelShape& m_model;
    double m_secondsPerFlop;
    double m_secondsPerByte;
    double m_optimizerSecondsPerByte;
};

} // namespace shardtune
