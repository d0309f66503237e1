#pragma once

#include "engine/cost/estimate.h"
#include "engine/cost/prices.h"
#include "engine/cost/stage_contents.h"

#include <algorithm>
#include <utility>

namespace shardtune {

/// A communication stream: its messages run one after another, overlapped with the kernels.
struct MessageQueue {
    double freeAt = 0;

    /// Queues a message at `now`, advances `now` by its exposed part, and returns the time at which it is done.
    double send(double& now, double seconds, double hiddenShare)
    {
        const double start = std::exchange(now, now + seconds * (1 - hiddenShare));
        if (hiddenShare == 0) {
            return now;
        }
        return freeAt = std::max(start, freeAt) + seconds;
    }
};

/// The part of a step to which an operation's time belongs.
TimePart timePartOf(const Work& work);

Execution executionOf(const Strategy& strategy, const Pipeline& pipeline);

/// Where the groups that exchange activations lie.
struct ActivationSpreads {
    Spread tensor;
    Spread context;
    Spread expert;
    Spread expertTensor;
    Spread pipeline;
};

ActivationSpreads activationSpreadsOf(const GroupLinks& links);

struct PassTime {
    /// Device time, if the device never waits for the host.
    double seconds = 0;
    TimeParts parts;
    /// Host time, to launch the pass's operations.
    double launchSeconds = 0;
    /// The part of `seconds` that goes into the GEMMs for the weights' gradients.
    double weightSeconds = 0;
    /// And into flash attention.
    double attentionSeconds = 0;
};

/// The times of each kind of layer for one micro batch, without DP and ZeRO communication.
struct LayerTimes {
    std::vector<PassTime> forward;
    std::vector<PassTime> backward;
    Execution execution;
    /// Factors on the time of each group's messages. They hold what overlap leaves, and the experts' uneven load.
    double tensorShare = 1;
    double contextShare = 1;
    double expertShare = 1;
    /// A further factor on the all-to-all, for its dispatcher.
    double dispatchShare = 1;

    /// The time of a message, less what those overlaps hide.
    double messageSeconds(const Work& work, const Link& link) const;
};

LayerTimes timeLayers(const ModelProfile& profile, const Prices& prices, const GroupLinks& links,
                      const Execution& execution);

/// Launch overhead: the seconds that the device waits per second of host time, on a stage with these `layers`.
double launchWaitShare(const LayerTimes& times, const LayerRuns& layers, const Constants& constants);

/// The seconds of each kind of layer's pass on one stage, with its waits for the host.
struct PassSeconds {
    const std::vector<PassTime>& times;
    double waitShare;

    double operator[](int kind) const { return times[kind].seconds + waitShare * times[kind].launchSeconds; }
};

} // namespace shardtune
