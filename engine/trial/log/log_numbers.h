#pragma once

#include <optional>
#include <string>
#include <string_view>

// Numbers as programs print them.
namespace shardtune {

struct ScannedNumber {
    double value;
    /// How many characters it takes.
    std::size_t length;
};

/// The number that starts the text, with any thousands commas or decimal comma, exponent, and K, M or B.
std::optional<ScannedNumber> scanNumber(std::string_view text);
/// The number that ends it. Blanks may follow, and count in its length.
std::optional<ScannedNumber> scanNumberAtEnd(std::string_view text);

/// The text from the number on, where it starts with a wrapper such as `tensor(` or `np.float32(`.
std::string_view withoutWrapper(std::string_view text);

/// The length of a unit of time such as `ms`. Nothing for any other text.
std::optional<double> secondsIn(std::string_view unit);

/// The line with blanks for its no-break spaces, and without those that group digits. Nothing if it needs no change.
std::optional<std::string> withPlainSpaces(std::string_view line);

} // namespace shardtune
