#include "engine/trial/secrets.h"

#include "engine/core/error.h"
#include "engine/core/shell_words.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace shardtune {
namespace {

constexpr std::string_view kMarkerStart = "<secret:";

bool isAmong(std::string_view word, std::initializer_list<std::string_view> words)
{
    return std::ranges::count(words, word) > 0;
}

std::string labelOf(std::string_view name)
{
    std::string label;
    for (const char c : name.substr(std::min(name.find_first_not_of('-'), name.size()))) {
        const char upper = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
        label += isWordCharacter(c) ? upper : '_';
    }
    return label;
}

/// Training has tokens and keys of its own: --eos-token, --max-tokens, --json-key.
bool namesSecret(const std::string& name)
{
    const std::string label = labelOf(name);
    const std::vector<std::string> parts = split(label, '_');
    const auto isNamePart = [](char c) { return isWordCharacter(c) || c == '-' || c == '.'; };
    if (parts.empty() || !std::ranges::all_of(name, isNamePart) || isAmong(parts.back(), {"FILE", "PATH", "DIR"})) {
        return false;
    }
    const std::string& last = parts.back();
    const std::string before = parts.size() > 1 ? parts[parts.size() - 2] : "";
    if (last.ends_with("TOKEN")) {
        return !isAmong(before, {"BOS", "EOS", "EOD", "PAD", "UNK", "SEP", "CLS", "MASK", "SPECIAL", "START", "END",
                                 "STOP", "IMAGE", "PER", "MAX", "MIN"});
    }
    const bool isVariable = name == label && parts.size() > 1;
    const bool namesKey =
        last == "KEY" && (isVariable || isAmong(before, {"API", "ACCESS", "PRIVATE", "AUTH", "WANDB"}));
    return namesKey || isAmong(last, {"APIKEY", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS"}) ||
           (isVariable && isAmong(last, {"PASS", "PAT"})) || contains(label, "SECRET") || contains(label, "PASSW");
}

/// Not a switch, the next flag, or what only refers to a secret.
bool isSecret(const std::string& name, const std::string& value)
{
    const bool refers = value.starts_with("${") || value.starts_with("$(") ||
                        (value.starts_with('$') && value.substr(1) == labelOf(value.substr(1))) ||
                        value.starts_with(kMarkerStart);
    return !value.empty() && !refers && !value.starts_with("--") &&
           !isAmong(lowerCase(value), {"true", "false", "none", "0", "1"}) && namesSecret(name);
}

/// The user and password of scheme://user:password@host.
std::optional<std::pair<std::string, std::string>> loginInUrl(const std::string& word)
{
    const std::size_t scheme = word.find("://");
    if (scheme == std::string::npos) {
        return std::nullopt;
    }
    const std::string authority = word.substr(scheme + 3, word.find('/', scheme + 3) - scheme - 3);
    const std::size_t colon = authority.find(':');
    const std::size_t host = authority.rfind('@');
    if (host == std::string::npos || colon >= host || colon + 1 == host || authority[colon + 1] == '$') {
        return std::nullopt;
    }
    return std::pair(authority.substr(0, colon), authority.substr(colon + 1, host - colon - 1));
}

std::vector<std::string> wordsOf(const std::string& text)
{
    std::vector<std::string> words;
    try {
        words = shellWords(text);
    } catch (const InputError&) {
        words = split(text, ' ');
    }
    for (std::string& word : words) {
        if (word.ends_with(';')) {
            word.pop_back();
        }
    }
    return words;
}

bool isInMarker(const std::string& text, std::size_t at)
{
    const std::size_t start = text.rfind(kMarkerStart, at);
    return start != std::string::npos && text.find('>', start) >= at;
}

using ValueVisitor = std::function<void(const std::string& name, Json& value)>;

/// A value's name is its key, or the flag before it in a list.
void forEachValue(const std::string& name, Json& value, const ValueVisitor& visit)
{
    if (value.is_object()) {
        for (const auto& [key, member] : value.items()) {
            forEachValue(key, member, visit);
        }
    } else if (value.is_array()) {
        std::string flag;
        for (Json& element : value) {
            const std::string word = element.is_string() ? element.get<std::string>() : "";
            forEachValue(flag, element, visit);
            flag = word.starts_with('-') ? word : "";
        }
    } else if (!value.is_null()) {
        visit(name, value);
    }
}

/// The other keys hold settings that have to stay readable, whatever a password happens to be.
void forEachLaunchValue(Json& document, const ValueVisitor& visit)
{
    for (const char* key : {"env", "command", "run_cmd", "launcher", "framework"}) {
        if (document.contains(key) && (document[key].is_structured() || std::string_view(key) == "command")) {
            forEachValue(key, document[key], visit);
        }
    }
}

} // namespace

Secrets::Secrets(const Json& document, const Environment& environment)
{
    Json copy = document;
    forEachLaunchValue(copy, [&](const std::string& name, const Json& value) { collect(name, scalarText(value)); });
    for (const auto& [name, value] : environment) {
        collect(name, value);
    }
    std::ranges::stable_sort(m_secrets, std::greater(), [](const Secret& secret) { return secret.value.size(); });
}

void Secrets::add(const std::string& name, const std::string& value, std::string label)
{
    const auto isKnown = [&](const Secret& secret) { return secret.name == name && secret.value == value; };
    if (std::ranges::any_of(m_secrets, isKnown)) {
        return;
    }
    const std::string stem = label;
    const auto isTaken = [&](const Secret& secret) { return secret.label == label && secret.value != value; };
    for (int number = 2; std::ranges::any_of(m_secrets, isTaken); ++number) {
        label = concat(stem, '_', number);
    }
    m_secrets.push_back({label, name, value});
}

void Secrets::collect(const std::string& name, const std::string& text)
{
    const auto addIfSecret = [&](const std::string& spelled, const std::string& value) {
        if (isSecret(spelled, value)) {
            add(spelled, value, labelOf(spelled));
        }
    };
    addIfSecret(name, text);
    // One word, such as --token=a b, or a line of shell.
    std::vector<std::string> words = wordsOf(text);
    if (text.starts_with('-') && text.find('=') < text.find(' ') && !contains(text, " -")) {
        words = {text};
    }
    std::string before;
    for (const std::string& word : words) {
        if (const std::size_t equals = word.find('='); equals != std::string::npos) {
            addIfSecret(word.substr(0, equals), word.substr(equals + 1));
        }
        if (before.starts_with('-')) {
            addIfSecret(before, word);
        }
        if (const auto login = loginInUrl(word)) {
            add(login->first, login->second, "URL_PASSWORD");
        }
        before = word;
    }
}

std::string Secrets::hiddenAfter(const std::string& lead, std::string text) const
{
    // A shorter value may be any other word or number too, so it is hidden only after its name.
    constexpr std::size_t kDistinctLength = 8;
    for (const Secret& secret : m_secrets) {
        const std::string marker = concat(kMarkerStart, secret.label, '>');
        const auto followsName = [&](std::size_t at) {
            const std::size_t end = at == 0 ? std::string::npos : text.find_last_not_of("=: '\"", at - 1);
            return end == std::string::npos
                       ? lead == secret.name
                       : end + 1 < at && std::string_view(text).substr(0, end + 1).ends_with(secret.name);
        };
        // A command line has its quotes escaped.
        for (const std::string& spelled : std::set{secret.value, join(split(secret.value, '\''), "'\\''")}) {
            for (std::size_t at = text.find(spelled); at != std::string::npos; at = text.find(spelled, at + 1)) {
                if (!isInMarker(text, at) && (secret.value.size() >= kDistinctLength || followsName(at))) {
                    text.replace(at, spelled.size(), marker);
                    at += marker.size() - 1;
                }
            }
        }
    }
    return text;
}

std::string Secrets::hiddenIn(std::string text) const
{
    return hiddenAfter("", std::move(text));
}

Json Secrets::hiddenInConfig(Json document) const
{
    forEachLaunchValue(document, [&](const std::string& name, Json& value) {
        const std::string text = scalarText(value);
        if (std::string hidden = hiddenAfter(name, text); hidden != text) {
            value = std::move(hidden);
        }
    });
    return document;
}

Json Secrets::revealedInConfig(Json document) const
{
    std::set<std::string> missing;
    forEachLaunchValue(document, [&](const std::string&, Json& value) {
        std::string text = scalarText(value);
        for (std::size_t at = text.find(kMarkerStart); at != std::string::npos; at = text.find(kMarkerStart, at + 1)) {
            const std::size_t start = at + kMarkerStart.size();
            const std::string label = text.substr(start, text.find('>', start) - start);
            if (const auto secret = std::ranges::find(m_secrets, label, &Secret::label); secret != m_secrets.end()) {
                value = text.replace(at, kMarkerStart.size() + label.size() + 1, secret->value);
                at += secret->value.size() - 1;
            } else {
                missing.insert(label);
            }
        }
    });
    if (!missing.empty()) {
        throw InputError(concat("the job needs secrets that were not stored. Set these variables and try again: ",
                                join(missing, ", ")));
    }
    return document;
}

bool hasHiddenSecrets(const Json& document)
{
    return contains(compactJson(document), kMarkerStart);
}

} // namespace shardtune
