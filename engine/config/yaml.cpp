#include "engine/config/yaml.h"

#include "engine/config/yaml_tree.h"
#include "engine/core/error.h"
#include "engine/core/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace shardtune {
namespace {

/// yaml-cpp gives this tag to a scalar that was quoted, and so is text whatever it looks like.
constexpr std::string_view kQuotedTag = "!";

/// A number only where it reads back as written, so that a command's `1e-4` or `007` reaches it unchanged.
Json plainScalar(const std::string& text)
{
    const std::string lower = lowerCase(text);
    if (lower == "true" || lower == "false") {
        return lower == "true";
    }
    if (const auto integer = parseInteger(text); integer && std::to_string(*integer) == text) {
        return *integer;
    }
    if (const auto number = parseNumber(text); number && compactJson(*number) == text) {
        return *number;
    }
    return text;
}

Json jsonOf(const YAML::Node& node)
{
    if (node.IsScalar()) {
        return node.Tag() == kQuotedTag ? Json(node.Scalar()) : plainScalar(node.Scalar());
    }
    if (node.IsNull()) {
        return nullptr;
    }
    Json tree = node.IsMap() ? Json::object() : Json::array();
    for (const auto& item : node) {
        if (node.IsMap()) {
            // The keys are known to differ, and looking each one up would take quadratic time.
            tree.get_ref<Json::object_t&>().emplace_back(item.first.Scalar(), jsonOf(item.second));
        } else {
            tree.push_back(jsonOf(item));
        }
    }
    return tree;
}

/// Whether every YAML reader takes the bare word as text. Those of YAML 1.1 read `on` and `no` as switches.
bool isPlainlyText(const std::string& text)
{
    static const std::set<std::string> keywords = {"true", "false", "yes", "no", "on", "off", "y", "n", "null"};
    return !text.empty() && isLetter(text.front()) && !keywords.contains(lowerCase(text));
}

/// PyYAML reads 1e-05 as text: a float needs its point.
std::string yamlLiteral(const Json& value)
{
    std::string text = compactJson(value);
    if (value.is_number_float() && !contains(text, ".") && contains(text, "e")) {
        text.insert(text.find('e'), ".0");
    }
    return text;
}

YAML::Node nodeOf(const Json& value)
{
    if (value.is_null()) {
        return YAML::Node(YAML::NodeType::Null);
    }
    if (!value.is_structured()) {
        YAML::Node scalar(value.is_string() ? value.get<std::string>() : yamlLiteral(value));
        if (value.is_string() && !isPlainlyText(scalar.Scalar())) {
            scalar.SetTag(std::string(kQuotedTag));
        }
        return scalar;
    }
    YAML::Node node(value.is_object() ? YAML::NodeType::Map : YAML::NodeType::Sequence);
    for (const auto& [key, item] : value.items()) {
        if (value.is_object()) {
            node.force_insert(nodeOf(key), nodeOf(item));
        } else {
            node.push_back(nodeOf(item));
        }
    }
    return node;
}

/// yaml-cpp's own output of a node drops quotes, which turns "1" into a number.
void emitNode(YAML::Emitter& out, const YAML::Node& node)
{
    const std::string& tag = node.Tag();
    if (!tag.empty() && tag != "?" && tag != kQuotedTag) {
        out << YAML::VerbatimTag(tag);
    }
    if (node.IsScalar()) {
        out << (tag == kQuotedTag ? YAML::DoubleQuoted : YAML::Auto) << node.Scalar();
    } else if (node.IsSequence()) {
        const bool flat = std::all_of(node.begin(), node.end(), [](const YAML::Node& item) { return item.IsScalar(); });
        out << (flat ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
        for (const YAML::Node& item : node) {
            emitNode(out, item);
        }
        out << YAML::EndSeq;
    } else if (node.IsMap()) {
        out << YAML::BeginMap;
        for (const auto& entry : node) {
            emitNode(out, entry.first);
            emitNode(out, entry.second);
        }
        out << YAML::EndMap;
    } else {
        out << YAML::Null;
    }
}

std::string yamlText(const YAML::Node& node)
{
    YAML::Emitter out;
    emitNode(out, node);
    return std::string(out.c_str()) + '\n';
}

} // namespace

Json parseYaml(std::string_view text, const std::string& source)
{
    return jsonOf(loadYaml(text, source));
}

std::string toYaml(const Json& value)
{
    return yamlText(nodeOf(value));
}

std::string withYamlValue(std::string_view text, const std::string& source, std::span<const std::string> path,
                          const Json& value)
{
    const YAML::Node root = loadYaml(text, source);
    YAML::Node parent = root;
    for (std::size_t depth = 0; depth < path.size(); ++depth) {
        if (!parent.IsDefined() || !(parent.IsMap() || parent.IsNull())) {
            throw InputError(fmt::format("{} has no section '{}'", source, join(path.first(depth), ".")));
        }
        if (depth + 1 < path.size()) {
            parent.reset(parent[path[depth]]);
        }
    }
    parent[path.back()] = nodeOf(value);
    return yamlText(root);
}

} // namespace shardtune
