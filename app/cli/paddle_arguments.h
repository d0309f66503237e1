#pragma once

#include "engine/config/diagnostics.h"

#include <optional>
#include <string>
#include <vector>

namespace shardtune::cli {

/// The arguments of `python -m paddle.distributed.launch`, as a call of `run`.
struct PaddleCall {
    std::vector<std::string> words;
    /// The GPUs that --devices lists. Empty: all.
    std::string devices;
};

/// Nothing unless --auto_tuner_json is among the options before the script. Throws InputError.
std::optional<PaddleCall> translatePaddleCall(const std::vector<std::string>& words, Warnings& warnings);

} // namespace shardtune::cli
