#pragma once

#include "engine/config/range.h"
#include "engine/core/cluster.h"
#include "engine/core/job.h"
#include "engine/core/metric.h"
#include "engine/core/pattern.h"

#include <filesystem>
#include <map>

// A tuner config once it has been read and checked. docs/config.md describes the keys.
namespace shardtune {

/// `model_cfg`. What the config does not give stays empty.
struct ModelSettings {
    int layers = 1;
    int globalBatch = 1;
    std::optional<int> hiddenSize;
    std::optional<int> attentionHeads;
    std::optional<int> vocabularySize;
    std::optional<int> sequenceLength;
    std::optional<int> intermediateSize;
    std::optional<int> keyValueHeads;
    std::optional<bool> gatedMlp;
    std::optional<bool> tiedEmbeddings;
    std::optional<int> experts;
    std::optional<int> expertsPerToken;
    std::optional<int> headSize;
    /// Whether `options` has these from the config, and not from a default.
    bool statesDataType = false;
    bool statesAttention = false;
    /// The parallelizer describes it as bf16.
    bool isFp8 = false;
    /// Paddle's `mode` is LoRA: hardly any of the weights are trained.
    bool isLora = false;
};

enum class ScheduleMode { Memory, Performance };
inline constexpr auto kScheduleModeNames = enumNames<ScheduleMode>("memory", "performance");

struct SpaceSettings {
    std::map<DimensionId, Range> ranges;
    ScheduleMode mode = ScheduleMode::Memory;
    bool keepMpInNode = true;
    bool capPpByNodes = true;

    bool needBaseline = false;
    std::vector<Pattern> invalid;
    std::vector<Pattern> prior;
    /// Under `customize`: the CSV file that lists the candidates in place of the ranges. It may hold placeholders.
    std::string listFile;
};

enum class Algorithm { Grid, Guided, Customize };
inline constexpr auto kAlgorithmNames = enumNames<Algorithm>("grid", "guided", "customize");

struct SearchSettings {
    Algorithm algorithm = Algorithm::Grid;
    /// The history rules: skip what an earlier trial suggests is slower, or out of memory.
    bool skipSlower = true;
    bool skipOom = true;
    int taskLimit = 100;
    /// The run ends if this many trials from the first on fail in one way. 0: never.
    int giveUpAfter = 3;
    std::optional<double> searchSeconds;
    std::optional<double> gpuHours;
    /// The memory that the winner should leave free on its fullest rank.
    double headroomMib = 0;
    // For the guided search.
    bool usesEarlierRuns = true;
    bool endsTrialsEarly = true;
    /// How often each of several close finalists is launched in all.
    int finalistLaunches = 3;
};

struct TrialLimits {
    double seconds = 1800;
    /// Replaces `seconds` for the first trial, which may have caches to fill.
    std::optional<double> firstTrialSeconds;
    /// Between two readings.
    double stallSeconds = 600;
    /// Until the first reading.
    std::optional<double> startupSeconds;
};

/// One entry of `run_cmd`: how a value reaches the training program.
struct Injection {
    enum class Form { Arguments, FileEdit };

    Form form = Form::Arguments;
    /// The entry's path in the config, for messages.
    std::string key;
    /// The variable that is passed. Empty for the constants of `search_stage`.
    std::string variable;
    /// Arguments: appended to the command, with the value attached to the last one.
    std::vector<std::string> words;
    /// FileEdit: the JSON or YAML file and the dotted key in it.
    std::filesystem::path file;
    std::string keyPath;
    /// FileEdit: makes the value a string that starts with this.
    std::optional<std::string> prefix;
    /// FileEdit of a constant: its value as JSON text.
    std::string constant;
};

enum class LauncherKind { Local, Command };
inline constexpr auto kLauncherNames = enumNames<LauncherKind>("local", "command");

using Environment = std::map<std::string, std::string>;

struct LaunchSettings {
    LauncherKind launcher = LauncherKind::Local;
    std::vector<std::string> command;
    Environment environment;
    /// In the order in which they are applied.
    std::vector<Injection> injections;
    /// Whether the full training follows the search, and the folder for its logs if that is not the run's own.
    bool runsBest = false;
    std::string bestFolder;
};

struct TrainerSettings {
    int steps = 8;
};

struct Config {
    /// As the user named it.
    std::filesystem::path file;
    /// What its relative paths start from. Empty: the current folder.
    std::filesystem::path workingFolder;
    /// What its runs are called.
    std::string name;
    Cluster cluster;
    ModelSettings model;
    SpaceSettings space;
    SearchSettings search;
    TrialLimits limits;
    /// Planning needs none.
    std::optional<Metric> metric;
    LaunchSettings launch;
    /// Set if the built-in trainer runs in place of a command.
    std::optional<TrainerSettings> trainer;
    ProgramOptions options;
    /// The name of a preset: the config's, or "builtin" or "generic".
    std::string framework;
    /// The tokens of the whole training, for which days and GPU-hours are predicted.
    std::optional<double> tokenBudget;
};

} // namespace shardtune
