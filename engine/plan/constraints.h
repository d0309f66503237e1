#pragma once

#include "engine/plan/dimension.h"
#include "engine/plan/job.h"

#include <functional>

// The one list of what makes a strategy valid. Spaces, the parallelizer, the built-in trainer, tables of measured runs
// and --strategy each take the constraints that they need, and a framework's preset can name further ones.
namespace shardtune {

/// Who insists on a constraint.
enum class Checker : std::uint8_t {
    /// Every config's space.
    Space,
    /// The space of a config without a preset, which follows Paddle's rules.
    Paddle,
    /// The space of a config with one.
    Preset,
    Parallelizer,
    Trainer,
    /// A table of measured runs. Those did run, so this is only what the cost model cannot do without.
    Table,
    /// A launch that the user asks for by name.
    Launch,
};

/// A reason to leave a strategy out before any trial has run.
struct Rule {
    std::string name;
    /// Why, as a sentence about the strategies that it removes.
    std::string reason;
    /// The last dimension of loopOrder() that the rule reads. A space tests the rule as soon as that dimension is
    /// chosen, and so removes whole blocks of strategies at once.
    DimensionId decidedBy;
    std::function<bool(const Strategy&)> removes;
    /// Of Checker.
    Flags checkers = 0;
};

/// What the constraints need to know of a job. A size that a config does not give is empty, and constrains nothing.
struct JobFacts {
    int layers = 1;
    int mtpLayers = 0;
    int globalBatch = 1;
    std::optional<int> sequence;
    std::optional<int> hidden;
    std::optional<int> vocabulary;
    std::vector<SplitSize> splitSizes;
    /// The stack's distinct layers. Empty if the model is not known that well.
    std::vector<Layer> kinds;
    ProgramOptions options;
    /// The job's own ETP degree, for strategies that set none.
    std::optional<int> etp;
    /// Whether the layers can be cut into model chunks of any size.
    bool takesLayouts = false;
    /// Whether the MTP layers can be in another model chunk than the head.
    bool takesMtpApart = true;
    /// The ranks within which TP must stay, and the most pipeline stages, where the config asks for that.
    std::optional<int> tpWithin;
    std::optional<int> mostStages;
    /// Of Precision: those for which the GPU is known to have no tensor cores.
    Flags lackedPrecisions = 0;
};

JobFacts factsOf(const Job& job);

/// The constraints of any of these checkers, and those of these names, in the order in which they are tested.
std::vector<Rule> constraintsOf(const JobFacts& facts, Flags checkers, std::span<const std::string> names = {});

std::optional<Rule> firstBrokenRule(std::span<const Rule> rules, const Strategy& strategy);

/// Why the job cannot be laid out, or run by the built-in trainer if that is among the checkers. Empty if it can.
std::optional<std::string> faultOfJob(const Job& job, Flags checkers = flagsOf(Checker::Parallelizer));

/// The job with key-value heads replicated for its TP degree.
Job withKeyValueCopies(Job job);

} // namespace shardtune
