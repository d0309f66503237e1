#include "engine/config/json.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace shardtune {
namespace {

/// Rewrites the liberties that people take into strict JSON. Every line keeps its number.
class StrictJsonWriter {
public:
    explicit StrictJsonWriter(std::string_view text) : m_rest(text) {}

    std::string write()
    {
        while (!m_rest.empty()) {
            const char c = m_rest.front();
            if (c == '"' || c == '\'') {
                copyString(c);
            } else if (c == '#' || m_rest.starts_with("//")) {
                skip(m_rest.find('\n'));
            } else if (m_rest.starts_with("/*") && contains(m_rest.substr(2), "*/")) {
                skip(m_rest.find("*/", 2) + 2);
            } else if (m_rest.starts_with(kNoBreakSpace)) {
                skip(kNoBreakSpace.size());
            } else if (isLetter(c)) {
                copyWord();
            } else {
                copyPunctuation(c);
            }
        }
        return m_strict;
    }

private:
    static constexpr std::string_view kNoBreakSpace = "\u00A0";

    std::string_view take(std::size_t length)
    {
        const std::string_view taken = m_rest.substr(0, length);
        m_rest.remove_prefix(taken.size());
        return taken;
    }

    void skip(std::size_t length)
    {
        for (const char c : take(length)) {
            m_strict += c == '\n' ? '\n' : ' ';
        }
    }

    void copyString(char quote)
    {
        take(1);
        m_strict += '"';
        while (!m_rest.empty() && m_rest.front() != quote) {
            const std::string_view character = take(m_rest.front() == '\\' ? 2 : 1);
            if (character == "\\'") {
                m_strict += '\'';
            } else {
                m_strict += character == "\"" ? "\\\"" : character;
            }
        }
        if (!take(1).empty()) {
            m_strict += '"';
        }
    }

    void copyWord()
    {
        const std::string_view word = take(std::ranges::find_if_not(m_rest, isLetter) - m_rest.begin());
        const std::string lower = lowerCase(word);
        if (lower == "none" || lower == "null") {
            m_strict += "null";
        } else {
            m_strict += lower == "true" || lower == "false" ? std::string_view(lower) : word;
        }
    }

    void copyPunctuation(char c)
    {
        if (c == '}' || c == ']') {
            const auto previous = m_strict.find_last_not_of(" \t\r\n");
            if (previous != std::string::npos && m_strict[previous] == ',') {
                m_strict[previous] = ' ';
            }
        }
        m_strict += take(1);
    }

    std::string_view m_rest;
    std::string m_strict;
};

/// The library's message without its "[json.exception...]" code.
std::string_view reasonOf(const Json::exception& error)
{
    const std::string_view message = error.what();
    return trimmed(message.substr(message.find(']') + 1));
}

} // namespace

Json parseJson(std::string_view text, const std::string& source)
{
    std::vector<std::set<std::string>> keysOfOpenObjects;
    const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
        if (depth > kMaxDocumentDepth) {
            throw InputError(fmt::format("{}: nested more than {} levels deep", source, kMaxDocumentDepth));
        }
        if (event == Json::parse_event_t::object_start) {
            keysOfOpenObjects.emplace_back();
        } else if (event == Json::parse_event_t::object_end) {
            keysOfOpenObjects.pop_back();
        } else if (event == Json::parse_event_t::key &&
                   !keysOfOpenObjects.back().insert(parsed.get<std::string>()).second) {
            throw InputError(fmt::format("{}: the key {} appears twice; keep one", source, compactJson(parsed)));
        }
        return true;
    };
    try {
        return Json::parse(StrictJsonWriter(text).write(), check);
    } catch (const Json::exception& error) {
        throw InputError(fmt::format("{}: {}", source, printable(shortened(reasonOf(error), 300))));
    }
}

std::string compactJson(const Json& value)
{
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string indentedJson(const Json& value)
{
    return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json toJson(const Value& value)
{
    return std::visit(
        []<typename Type>(const Type& held) -> Json {
            if constexpr (std::is_same_v<Type, std::monostate>) {
                return nullptr;
            } else {
                return held;
            }
        },
        value);
}

std::string scalarText(const Json& value)
{
    if (value.is_string()) {
        return value.get<std::string>();
    }
    if (value.is_boolean()) {
        return valueText(value.get<bool>());
    }
    return value.is_null() ? "None" : compactJson(value);
}

} // namespace shardtune
