#pragma once

#include "engine/core/strategy.h"

#include <span>
#include <string>
#include <string_view>

namespace shardtune {

/// "dp2 mp4 mbs1 recompute=full": the settings that matter, for people.
std::string describe(const Strategy& strategy);
/// The inverse. Terms may also be joined by commas, or written in full as `mp_degree=4`. The names of `extras` are
/// understood too, and their values stand in where the text gives none. Throws InputError.
Strategy parseStrategy(std::string_view description, const Extras& extras = {});

/// "dp_degree=2,mp_degree=4,...": every setting, for the database and for other programs. An extra is
/// `+name=value`, where text starts with a quote. A value that the training program was never told starts with `?`.
std::string encodeStrategy(const Strategy& strategy);
/// Dimensions that the text leaves out keep their defaults. Throws InputError.
Strategy decodeStrategy(std::string_view text);

} // namespace shardtune
