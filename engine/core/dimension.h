#pragma once

#include "engine/core/strategy.h"
#include "engine/core/value.h"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace shardtune {

enum class DimensionId {
    Dp,
    Mp,
    Pp,
    Vpp,
    Sharding,
    Stage,
    MicroBatch,
    UseRecompute,
    Granularity,
    GradientSync,
    Rings,
    Cp,
    Ep,
    SequenceParallel
};

enum class DimensionKind { Count, Switch, Choice };

/// Where "auto" takes a dimension's values from.
enum class BaseValues { GpuDivisors, LayerDivisors, BatchDivisors, Fixed };

enum class Order { Ascending, Descending };

/// The code of a dimension that is left to the training script.
inline constexpr int kUnset = -1;

/// One searchable setting. Config, form, tables, patterns, the store and the command all follow from this.
/// Every value has an integer code: the count itself, 0 or 1 for a switch, or the index of a choice.
struct Dimension {
    DimensionId id;
    /// The name in configs, CSV columns and placeholders.
    std::string_view key;
    /// The name in patterns and narrow table headers.
    std::string_view term;
    std::string_view label;
    DimensionKind kind = DimensionKind::Count;
    BaseValues base = BaseValues::Fixed;
    std::vector<int> fixedCodes;
    /// Codes under which training computes something else. "auto" leaves them out: they must be asked for by name.
    std::vector<int> inexactCodes;
    std::span<const std::string_view> choices;
    /// Paddle has no such dimension, so tables show it only where it is used.
    bool isExtra = false;
    Order memoryOrder = Order::Ascending;
    Order performanceOrder = Order::Ascending;
    int (*get)(const Strategy&) = nullptr;
    void (*set)(Strategy&, int) = nullptr;

    Value valueOf(int code) const;
    Value valueIn(const Strategy& strategy) const { return valueOf(get(strategy)); }
    /// The inverse of valueText(valueOf(code)), in any letter case. Nothing if the text is no value of this kind.
    std::optional<int> codeOf(std::string_view text) const;
};

/// All dimensions, in the order of their CSV columns.
std::span<const Dimension> dimensions();
const Dimension& dimensionOf(DimensionId id);
const Dimension* findDimension(std::string_view key);

/// False for a setting that another one makes meaningless, such as the stage of an unsharded strategy.
bool takesEffect(DimensionId id, const Strategy& strategy);

/// Whether training under this strategy computes something else than on one rank.
bool changesMathematics(const Strategy& strategy);

/// Paddle's dimensions, and each further one that any of the strategies uses.
std::vector<const Dimension*> dimensionsShownFor(std::span<const Strategy> strategies);

/// "dp2 mp4 mbs1 recompute=full": the settings that matter, for people.
std::string describe(const Strategy& strategy);
/// The inverse. Terms may also be joined by commas, or written in full as `mp_degree=4`. Throws InputError.
Strategy parseStrategy(std::string_view description);

/// "dp_degree=2,mp_degree=4,...": every setting, for the database and for other programs.
std::string encodeStrategy(const Strategy& strategy);
/// Dimensions that the text leaves out keep their defaults. Throws InputError.
Strategy decodeStrategy(std::string_view text);

} // namespace shardtune
