#pragma once

#include <string_view>

namespace shardtune::test {

/// Feeds any bytes to one of the parsers, which are named as the folders under seeds/ are. It may refuse them with an
/// InputError. Throws std::logic_error if what it makes of them breaks one of its promises.
/// Returns whether it took them.
bool checkParser(std::string_view parser, std::string_view bytes);

} // namespace shardtune::test
