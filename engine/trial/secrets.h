#pragma once

#include "engine/config/config.h"
#include "engine/config/json.h"

namespace shardtune {

/// Tokens, passwords and keys, which are passed to trials and never stored. They are known by the name of their
/// variable or flag, or as the password of a URL. What is stored has `<secret:NAME>` in their place.
class Secrets {
public:
    Secrets() = default;
    /// Those that a config gives to its trials, and those of an environment.
    Secrets(const Json& document, const Environment& environment);

    std::string hiddenIn(std::string text) const;
    Json hiddenInConfig(Json document) const;

    /// Puts them back. Throws InputError with the names of those that are not known.
    Json revealedInConfig(Json document) const;

private:
    struct Secret {
        /// As a variable would be called: API_KEY for --api-key.
        std::string label;
        /// What it was found after.
        std::string name;
        std::string value;
    };

    void add(const std::string& name, const std::string& value, std::string label);
    void collect(const std::string& name, const std::string& text);
    std::string hiddenAfter(const std::string& lead, std::string text) const;

    /// The longest first, since one may be part of another.
    std::vector<Secret> m_secrets;
};

bool hasHiddenSecrets(const Json& document);

} // namespace shardtune
