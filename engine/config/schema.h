#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace shardtune {

/// resources/config.schema.json: every key of a config, in the order of the manual. It describes the plain spelling of
/// each value, and the readers take more, such as quoted numbers. A key marked `deprecated` is read only for the sake
/// of Paddle's configs, and a form can leave it out.
std::string_view configSchema();

/// The keys that the schema has for the object at a dotted path, or for the whole config at "". The readers warn of
/// any other, so a key cannot be added to them and forgotten in the schema.
std::vector<std::string> schemaKeysOf(std::string_view section);

} // namespace shardtune
