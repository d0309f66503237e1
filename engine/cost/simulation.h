#pragma once

#include "engine/cost/estimate.h"
#include "engine/cost/inputs.h"

#include <string>
#include <vector>

namespace shardtune {

/// The rows of a stage's timeline.
enum class Lane {
    /// The schedule's actions: whole forward and backward passes, point-to-point transfers and the update.
    Schedule,
    /// Single operations, as the device runs them or waits for them.
    Device,
    /// Overlapped communication: of activations, and of gradients and weights.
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
    /// Some stage exceeded its share of the limit on events, and shows only its first operations.
    bool isShortened = false;

    /// Multiplies all times, as by an estimate's `correction`.
    void stretch(double factor)
    {
        stepSeconds *= factor;
        for (TimelineEvent& event : events) {
            event.start *= factor;
            event.end *= factor;
        }
    }
};

/// Simulates one step of the strategy's rank programs, operation by operation, with the cost model's times.
/// Each stage is represented by its first rank. Throws InputError if the strategy cannot be laid out.
Timeline simulateStep(const CostInputs& inputs, const Strategy& strategy, std::size_t mostOperationEvents = 200'000);

} // namespace shardtune
