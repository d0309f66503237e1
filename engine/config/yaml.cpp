#include "engine/config/yaml.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

namespace shardtune {
namespace {

/// yaml-cpp gives this tag to a scalar that was quoted, and so is text whatever it looks like.
constexpr std::string_view kQuotedTag = "!";

/// Copies a parsed tree with each alias and merge key expanded, so that an edit changes one place only.
class YamlExpander {
public:
    explicit YamlExpander(std::string source) : m_source(std::move(source)) {}

    YAML::Node expand(const YAML::Node& node, int depth = 0)
    {
        constexpr int kMaxNodes = 1'000'000;
        if (depth > kMaxDocumentDepth || ++m_nodes > kMaxNodes) {
            throw InputError(fmt::format("{}: nested more than {} levels deep, or more than {} values", m_source,
                                         kMaxDocumentDepth, kMaxNodes));
        }
        YAML::Node copy(node.Type());
        if (node.IsScalar()) {
            copy = node.Scalar();
        } else if (node.IsSequence()) {
            for (const YAML::Node& item : node) {
                copy.push_back(expand(item, depth + 1));
            }
        } else if (node.IsMap()) {
            copyEntries(node, copy, depth);
        }
        copy.SetTag(node.Tag());
        return copy;
    }

private:
    void copyEntries(const YAML::Node& map, YAML::Node& copy, int depth)
    {
        std::set<std::string> keys;
        std::vector<YAML::Node> merged;
        for (const auto& entry : map) {
            const YAML::Node value = expand(entry.second, depth + 1);
            if (entry.first.Scalar() != "<<") {
                if (!keys.insert(entry.first.Scalar()).second) {
                    throw InputError(fmt::format("{}: line {}: the key \"{}\" appears twice; keep one", m_source,
                                                 entry.first.Mark().line + 1, entry.first.Scalar()));
                }
                copy.force_insert(expand(entry.first, depth + 1), value);
            } else if (value.IsSequence()) {
                for (const YAML::Node& base : value) {
                    merged.push_back(base);
                }
            } else {
                merged.push_back(value);
            }
        }
        for (const YAML::Node& base : merged) {
            for (const auto& entry : base) {
                if (keys.insert(entry.first.Scalar()).second) {
                    copy.force_insert(entry.first, entry.second);
                }
            }
        }
    }

    std::string m_source;
    int m_nodes = 0;
};

YAML::Node loadYaml(std::string_view text, const std::string& source)
{
    try {
        // YAML lets a carriage return alone end a line, and yaml-cpp does not.
        std::string lines(text);
        if (!contains(text, "\n")) {
            std::ranges::replace(lines, '\r', '\n');
        }
        return YamlExpander(source).expand(YAML::Load(lines));
    } catch (const YAML::Exception& error) {
        throw InputError(
            fmt::format("{}: line {}, column {}: {}", source, error.mark.line + 1, error.mark.column + 1, error.msg));
    }
}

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
            tree[item.first.Scalar()] = jsonOf(item.second);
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
