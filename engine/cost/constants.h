#pragma once

#include <span>
#include <string_view>

namespace shardtune {

/// The cost model's empirical constants for a chip and a framework, beyond the data sheet. constants.cpp gives each
/// one's meaning, usual value and plausible range, and docs/cost-model.md the formulas.
struct Constants {
    // The GPU's kernels and links.
    double gemmEfficiency;
    double gemmWaveQuantization;
    double gemmExtraK;
    double flashEfficiency;
    double flash2Slowdown;
    double flashBackward;
    double flashWaveQuantization;
    double flashShortSequence;
    double flashSmallHead;
    double fp8AttentionSpeedup;
    double memoryEfficiency;
    double kernelUs;
    double linkEfficiency;
    double linkSmallGroup;
    double linkCallUs;
    double linkHopUs;

    // The same kernels in a training job.
    double sustainedRate;
    double fp8Efficiency;
    double fp4Efficiency;
    double straggle;
    double kernelGapUs;
    double attentionFactor;
    double scoreTraffic;
    double eagerScoreTraffic;
    double elementwiseTraffic;
    double unfusedTraffic;
    double eagerNormTraffic;
    double lossTraffic;
    double quantizeTraffic;
    double optimizerTraffic;
    double scanSlowdown;

    // Experts.
    double expertFactor;
    double expertImbalance;
    double routingTraffic;
    double routingUs;
    double fusedRouting;

    // The host.
    double launchUs;
    double backwardLaunch;
    double teLaunch;
    double compiledLaunch;
    double quantizeLaunch;
    double routingLaunch;
    double expertLaunch;
    double collectiveLaunch;
    double peerLaunchUs;
    double pipelinePeerLaunchUs;
    double graphLaunch;
    double routingStall;
    double runAhead;
    double launchJitter;
    double microBatchMs;
    double stepMs;
    double layerStepMs;
    double transferMs;

    // Communication.
    double tensorTraffic;
    double dataTraffic;
    double expertTraffic;
    double deepepNetwork;
    double tensorOverlap;
    double tpOverlap;
    double epOverlap;
    double contextOverlap;
    double transferOverlap;
    double dataOverlap;
    double networkEfficiency;
    double networkHopUs;
    double congestion;
    double roceBandwidth;
    double efaBandwidth;
    double efaLatency;
    double hostRdmaBandwidth;
    double tcpGbPerSecond;
    double tcpLatency;

    // Memory, beyond the tensors that are counted.
    double bucketBytes;
    double freesGradients;
    double sharesMasterWeights;
    double boundaryCopies;
    double workspaceGib;
    double fragmentation;
    double expandableFragmentation;
    double poolGib;
    double usableMemory;
    double hiddenCopiesError;
    double memoryError;

    // Errors of the step time, as standard deviations of its logarithm.
    double clusterError;
    double chipError;
    double frameworkError;
    double attentionError;
    double hostError;
    double networkError;
    double expertsError;
    double featureError;
    double strategyError;

    bool operator==(const Constants&) const = default;
};

/// How far a fit may move a constant, as standard deviations of the logarithm of a factor. 0: not at all.
struct Freedom {
    /// For all jobs alike.
    double shared = 0;
    // For the jobs of one chip, framework or cluster.
    double chip = 0;
    double framework = 0;
    double cluster = 0;
};

struct Constant {
    /// The key in the presets and in the fitted files.
    std::string_view name;
    double Constants::* member;
    double usual;
    double least;
    double most;
    std::string_view meaning;
    /// In the fit to training runs, and in that to timings of single kernels, which comes first.
    Freedom byRuns;
    Freedom byKernels;
};

std::span<const Constant> allConstants();

/// Throws InputError for an unknown name.
const Constant& constantNamed(std::string_view name);

} // namespace shardtune
