#include "engine/trial/log/metric_reading.h"

#include "engine/core/text.h"

#include <algorithm>

namespace shardtune {
namespace {

char charAt(std::string_view text, std::size_t index)
{
    return index < text.size() ? text[index] : '\0';
}

std::size_t skipDigits(std::string_view text, std::size_t at)
{
    while (isDigit(charAt(text, at))) {
        ++at;
    }
    return at;
}

struct ScannedNumber {
    double value;
    std::size_t length;
};

std::string_view exponentOf(char suffix)
{
    switch (suffix) {
    case 'k':
    case 'K':
        return "e3";
    case 'M':
        return "e6";
    case 'B':
        return "e9";
    default:
        return "";
    }
}

/// As in "12,5", which a program prints under some locales, and not as in the list "12,5,3" or "12,5.3".
bool isDecimalComma(std::string_view text, std::size_t at)
{
    const std::size_t end = charAt(text, at) == ',' ? skipDigits(text, at + 1) : at;
    const bool goesOn = (charAt(text, end) == ',' || charAt(text, end) == '.') && isDigit(charAt(text, end + 1));
    return end > at + 1 && !goesOn;
}

/// The number that starts the text, with any thousands commas or decimal comma, exponent, and K, M or B.
std::optional<ScannedNumber> scanNumber(std::string_view text)
{
    const std::size_t sign = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
    std::size_t end = skipDigits(text, sign);
    const bool mayBeGrouped = end > sign && end - sign <= 3 && text[sign] != '0';
    const std::size_t firstMark = end;
    while (mayBeGrouped && charAt(text, end) == ',' && skipDigits(text, end + 1) == end + 4) {
        end += 4;
    }
    const bool hasDecimalComma = end == firstMark && end > sign && isDecimalComma(text, end);
    if (charAt(text, end) == '.' || hasDecimalComma) {
        end = skipDigits(text, end + 1);
    }
    if (lowerCase(charAt(text, end)) == 'e') {
        const std::size_t digits = end + (charAt(text, end + 1) == '-' || charAt(text, end + 1) == '+' ? 2 : 1);
        if (isDigit(charAt(text, digits))) {
            end = skipDigits(text, digits);
        }
    }
    std::string plain(text.substr(0, end));
    if (hasDecimalComma) {
        plain[firstMark] = '.';
    }
    std::erase(plain, ',');
    // An exponent rather than a product keeps 8.79K at exactly 8790.
    if (const auto exponent = exponentOf(charAt(text, end)); !exponent.empty() && !isLetter(charAt(text, end + 1))) {
        plain += exponent;
        ++end;
    }
    const auto value = parseNumber(plain);
    return value ? std::optional(ScannedNumber{*value, end}) : std::nullopt;
}

/// One place where the name stands, with the text on either side.
struct Mention {
    std::string_view before;
    std::string_view after;
};

bool endsWord(std::string_view name, std::string_view after)
{
    const bool continuesAsUnit = after.starts_with('/') && isLetter(charAt(after, 1));
    return !isWordCharacter(name.back()) || !(isWordCharacter(charAt(after, 0)) || continuesAsUnit);
}

bool startsWord(std::string_view name, std::string_view before)
{
    return before.empty() || !isWordCharacter(name.front()) || !isWordCharacter(before.back());
}

std::string_view separatorIn(std::string_view after)
{
    return after.substr(0, after.find_first_not_of(" \t:=\"'"));
}

std::optional<double> valueAfter(const Mention& mention)
{
    std::string_view rest = mention.after.substr(separatorIn(mention.after).size());
    for (const std::string_view wrapper : {"tensor(", "np.float64(", "np.float32("}) {
        if (rest.starts_with(wrapper)) {
            rest.remove_prefix(wrapper.size());
        }
    }
    const auto number = scanNumber(rest);
    return number ? std::optional(number->value) : std::nullopt;
}

std::optional<double> valueBefore(const Mention& mention)
{
    // In "step 5 ips: nan" the name has a value of its own, and 5 is not it.
    if (separatorIn(mention.after).find_first_of(":=") != std::string_view::npos) {
        return std::nullopt;
    }
    constexpr std::size_t kLongestNumber = 40;
    std::string_view text = mention.before.substr(0, mention.before.find_last_not_of(" \t") + 1);
    text.remove_prefix(text.size() - std::min(text.size(), kLongestNumber));
    for (std::size_t start = text.find_last_not_of("0123456789.,eE+-kKMB") + 1; start < text.size(); ++start) {
        const bool insideWord = start > 0 && (isWordCharacter(text[start - 1]) || text[start - 1] == '.');
        const auto number = insideWord ? std::nullopt : scanNumber(text.substr(start));
        if (number && start + number->length == text.size()) {
            return number->value;
        }
    }
    return std::nullopt;
}

/// The last word before a mention, which tells `max allocated` from `allocated`.
std::string_view labelOf(const Mention& mention)
{
    std::size_t end = mention.before.size();
    while (end > 0 && !isLetter(mention.before[end - 1])) {
        --end;
    }
    std::size_t start = end;
    while (start > 0 && isLetter(mention.before[start - 1])) {
        --start;
    }
    return mention.before.substr(start, end - start);
}

} // namespace

std::vector<double> readMetricValues(std::string_view line, std::string_view name)
{
    std::vector<double> values;
    std::optional<double> leading;
    std::string_view firstLabel;
    for (auto at = line.find(name); !name.empty() && at != std::string_view::npos;
         at = line.find(name, at + name.size())) {
        const Mention mention{line.substr(0, at), line.substr(at + name.size())};
        if (!endsWord(name, mention.after)) {
            continue;
        }
        if (const auto value = startsWord(name, mention.before) ? valueAfter(mention) : std::nullopt) {
            if (values.empty()) {
                firstLabel = labelOf(mention);
            }
            if (values.empty() || (!firstLabel.empty() && labelOf(mention) == firstLabel)) {
                values.push_back(*value);
            }
        } else if (!leading) {
            leading = valueBefore(mention);
        }
    }
    if (values.empty() && leading) {
        values.push_back(*leading);
    }
    return values;
}

} // namespace shardtune
