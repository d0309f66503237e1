#pragma once

#include "engine/cost/estimate.h"
#include "engine/cost/setting.h"

#include <string>
#include <vector>

namespace shardtune {

/// The rows of a stage's timeline.
enum class Lane {
    /// Whole forward and backward passes, hand-overs and the update.
    Schedule,
    /// Single operations, as the device runs them or waits for them.
    Device,
    /// Messages that run beside those: of activations, and of gradients and weights.
    TensorMessages,
    DataMessages,
};
inline constexpr auto kLaneNames = enumNames<Lane>("schedule", "device", "tensor messages", "data messages");

struct TimelineEvent {
    int stage = 0;
    Lane lane = Lane::Schedule;
    std::string name;
    TimePart part = TimePart::Compute;
    int microBatch = 0;
    double start = 0;
    double end = 0;
};

struct Timeline {
    double stepSeconds = 0;
    std::vector<TimelineEvent> events;
    /// Some stage had more operations than its share of the limit, and shows only its first.
    bool isShortened = false;
};

/// Runs one step of the strategy's rank programs, operation by operation, at the cost model's prices.
/// The ranks of a stage all do the same, so the first stands for them. Throws InputError if it cannot be laid out.
Timeline simulateStep(const Setting& setting, const Strategy& strategy, std::size_t mostOperationEvents = 200'000);

} // namespace shardtune
