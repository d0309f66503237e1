#pragma once

#include "engine/core/value.h"

#include <nlohmann/json_fwd.hpp>

#include <string_view>

namespace shardtune {

/// Keeps keys in the order in which they were written.
using Json = nlohmann::ordered_json;

inline constexpr int kMaxDocumentDepth = 64;

/// Reads JSON as people write it: with comments, trailing commas, single quotes and Python's True, False and None.
/// Throws InputError with `source` and the line, also for a duplicate key.
Json parseJson(std::string_view text, const std::string& source);

/// On one line, or indented. Bytes that are not UTF-8 are replaced.
std::string compactJson(const Json& value);
std::string indentedJson(const Json& value);

Json toJson(const Value& value);

/// A scalar as a command-line word, written as Paddle would: True, None, 8, text.
std::string scalarText(const Json& value);

} // namespace shardtune
