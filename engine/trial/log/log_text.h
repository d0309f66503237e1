#pragma once

#include "engine/core/text.h"

#include <algorithm>
#include <cstring>
#include <initializer_list>

// Small steps through a log line, none of which allocates.
namespace shardtune {

/// A zero beyond the end.
constexpr char charAt(std::string_view text, std::size_t index)
{
    return index < text.size() ? text[index] : '\0';
}

/// As string_view::find(), which is several times slower where the part starts with a common letter.
inline std::size_t findText(std::string_view text, std::string_view part, std::size_t from = 0)
{
    const void* found =
        from < text.size() ? memmem(text.data() + from, text.size() - from, part.data(), part.size()) : nullptr;
    return found != nullptr ? static_cast<const char*>(found) - text.data() : std::string_view::npos;
}

constexpr std::string_view afterAnyOf(std::string_view text, std::string_view characters)
{
    return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The last run of letters. Whatever follows it is passed over.
constexpr std::string_view lastWordOf(std::string_view text)
{
    std::size_t end = text.size();
    while (end > 0 && !isLetter(text[end - 1])) {
        --end;
    }
    std::size_t start = end;
    while (start > 0 && isLetter(text[start - 1])) {
        --start;
    }
    return text.substr(start, end - start);
}

/// Takes the next run of letters off the text, with what precedes it. Empty if there is none.
constexpr std::string_view takeWord(std::string_view& text)
{
    const auto* const start = std::ranges::find_if(text, isLetter);
    const auto* const end = std::find_if_not(start, text.end(), isLetter);
    text = {end, text.end()};
    return {start, end};
}

/// Whatever the case of the text. The prefix is in lower case.
constexpr bool startsWithWord(std::string_view text, std::string_view prefix)
{
    return std::ranges::equal(text.substr(0, prefix.size()), prefix, {}, [](char c) { return lowerCase(c); });
}

constexpr bool startsWithAnyOf(std::string_view text, std::initializer_list<std::string_view> prefixes)
{
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return startsWithWord(text, prefix); });
}

constexpr bool isAnyOf(std::string_view word, std::initializer_list<std::string_view> words)
{
    return std::ranges::any_of(
        words, [&](std::string_view each) { return each.size() == word.size() && startsWithWord(word, each); });
}

} // namespace shardtune
