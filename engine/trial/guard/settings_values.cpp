#include "engine/trial/guard/settings_values.h"

#include "engine/config/document.h"
#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/trial/script/programs.h"

#include <nlohmann/json.hpp>

namespace shardtune {
namespace {

void addTexts(const Json& tree, const std::string& name, bool isEditable, std::vector<SettingsValue>& texts)
{
    if (tree.is_string()) {
        texts.push_back({{name, tree.get<std::string>()}, isEditable});
    } else if (tree.is_structured()) {
        for (const auto& [key, value] : tree.items()) {
            const std::string path = tree.is_array() ? name : name.empty() ? key : concat(name, '.', key);
            addTexts(value, path, isEditable && tree.is_object() && !contains(key, "."), texts);
        }
    }
}

/// Lines of `key = value` or `key: value`, under headings such as `[job]`.
std::vector<SettingsValue> textsOfLines(const std::string& text)
{
    std::vector<SettingsValue> texts;
    std::string section;
    for (const std::string& written : split(text, '\n')) {
        const std::string_view line = trimmed(written);
        const std::size_t sign = line.find_first_of("=:");
        if (line.starts_with('[')) {
            section = concat(line.substr(1, line.find(']') - 1), '.');
        } else if (sign != std::string_view::npos && !line.starts_with('#')) {
            const std::string_view value = trimmed(line.substr(sign + 1));
            const bool isQuoted = value.starts_with('"') || value.starts_with('\'');
            texts.push_back({{concat(section, trimmed(line.substr(0, sign))),
                              std::string(isQuoted ? value.substr(1, value.find(value[0], 1) - 1)
                                                   : trimmed(value.substr(0, value.find('#'))))}});
        }
    }
    return texts;
}

} // namespace

bool isSettingsFile(const std::filesystem::path& file)
{
    return formatOf(file) || contains(" .toml .ini .cfg .gin ", concat(' ', lowerCase(file.extension().string()), ' '));
}

std::vector<SettingsValue> textsOfSettings(const std::filesystem::path& file)
{
    const std::string text = readScript(file);
    if (!formatOf(file)) {
        return textsOfLines(text);
    }
    try {
        std::vector<SettingsValue> texts;
        if (const Json document = parseDocument(text, file); document.is_object()) {
            // A copy elsewhere would not find the files that these keys name.
            const bool includes = std::ranges::any_of(std::array{"defaults", "_base_", "base", "include", "extends"},
                                                      [&](const char* key) { return document.contains(key); });
            addTexts(document, "", !includes, texts);
        }
        return texts;
    } catch (const InputError&) {
        // The job's own reader may know more of the format.
        return textsOfLines(text);
    }
}

} // namespace shardtune
