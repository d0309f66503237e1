#pragma once

#include "engine/config/config.h"

#include <functional>

// The named values that `run_cmd` entries and {placeholders} pass to the training program.
namespace shardtune {

/// Where one attempt runs.
struct TrialPlace {
    std::filesystem::path folder;
    std::string masterAddress;
    int masterPort = 0;
    bool onCpu = false;
};

using Variables = std::vector<std::pair<std::string, Value>>;

/// Every variable, in the order in which `run_cmd` entries are applied.
Variables variablesOf(const Config& config, const Strategy& strategy, const TrialPlace& place);
std::vector<std::string> variableNames();
const Value* findVariable(const Variables& variables, std::string_view name);

/// The names between braces in a text. `${name}` belongs to a shell and `{{name}}` is an escape, so neither counts.
std::vector<std::string> placeholdersIn(std::string_view text);

/// Replaces `{name}` by the variable's value and `{{name}}` by `{name}`. Other braces, as in inline JSON, stay.
std::string expandPlaceholders(std::string_view text, const Variables& variables);

} // namespace shardtune
