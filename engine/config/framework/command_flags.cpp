#include "engine/config/framework/command_flags.h"

#include "engine/core/text.h"

#include <algorithm>

namespace shardtune {
namespace {

bool isValueWord(std::string_view word)
{
    return !word.starts_with('-') || parseNumber(word);
}

} // namespace

bool isFlag(std::string_view word, std::string_view name)
{
    const auto plain = [](char c) { return c == '_' ? '-' : c; };
    return std::ranges::equal(word.substr(0, word.find('=')), name, {}, plain, plain);
}

std::optional<std::string> flagValueIn(std::span<const std::string> words, std::string_view name)
{
    std::optional<std::string> value;
    for (std::size_t index = 0; index < words.size(); ++index) {
        if (!isFlag(words[index], name)) {
            continue;
        }
        if (contains(words[index], "=")) {
            value = words[index].substr(name.size() + 1);
        } else if (index + 1 < words.size() && isValueWord(words[index + 1])) {
            value = words[index + 1];
        }
    }
    return value;
}

void removeFlag(std::vector<std::string>& words, const FlagUse& flag)
{
    for (auto word = words.begin(); word != words.end();) {
        if (!isFlag(*word, flag.name)) {
            ++word;
            continue;
        }
        const auto values = std::find_if_not(word + 1, words.end(), isValueWord) - (word + 1);
        const auto most = flag.takesAnyNumber ? values : std::ssize(flag.values);
        word = words.erase(word, word + 1 + (contains(*word, "=") ? 0 : std::min(values, most)));
    }
}

} // namespace shardtune
