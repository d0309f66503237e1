#pragma once

#include "engine/cost/estimate.h"
#include "engine/cost/prices.h"
#include "engine/cost/sketch.h"

#include <algorithm>
#include <utility>

namespace shardtune {

/// Messages that run beside the kernels, one after another.
struct MessageQueue {
    double freeAt = 0;

    /// Queues one at `now`, and holds the kernels up by the part that cannot be hidden. Returns when it is done.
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

struct PassTime {
    /// On the device, if it never waits for the host.
    double seconds = 0;
    TimeParts parts;
    /// On the host.
    double launchSeconds = 0;
};

/// For one micro batch, without the traffic of gradients and weights.
struct LayerTimes {
    ByLayerKind<PassTime> forward;
    ByLayerKind<PassTime> backward;
};

LayerTimes timeLayers(const Sketch& sketch, const Prices& prices, const GroupLinks& links);

/// For a stage with that many layers of each kind: how long its device waits for each second that the host spends.
double launchWaitShare(const LayerTimes& times, const ByLayerKind<int>& layers, const Constants& constants);

} // namespace shardtune
