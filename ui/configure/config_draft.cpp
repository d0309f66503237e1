#include "ui/configure/config_draft.h"

#include "engine/config/document.h"
#include "engine/core/files.h"
#include "engine/core/text.h"

#include <utility>

namespace shardtune::ui {
namespace {

bool mayHaveComments(std::string_view text)
{
    return contains(text, "#") || contains(text, "// ") || contains(text, "/*");
}

/// The GPU, the launcher and the framework may be given by name alone, and the built-in trainer as `true`.
Json withShorthandExpanded(Json document, std::string_view path)
{
    const std::string section(path.substr(0, path.find('.')));
    if (section == path || !document.contains(section)) {
        return document;
    }
    Json& value = document[section];
    if (value.is_string() && (section == "gpu" || section == "framework" || section == "launcher")) {
        value = Json{{section == "launcher" ? "name" : "preset", value}};
    } else if (value.is_boolean() && section == "builtin_trainer") {
        value = Json::object();
    }
    return document;
}

} // namespace

void ConfigDraft::open(const std::filesystem::path& file, const std::filesystem::path& workingFolder)
{
    m_saved = loadDocument(file);
    m_file = std::filesystem::absolute(file).lexically_normal();
    m_workingFolder = workingFolder;
    m_document = m_saved;
    m_earlier.clear();
    m_later.clear();
    m_lastEdit = {};
    emit changed(nullptr);
}

std::optional<std::filesystem::path> ConfigDraft::saveAs(const std::filesystem::path& file)
{
    std::optional<std::filesystem::path> backup;
    if (const std::string old = std::filesystem::exists(file) ? readTextFile(file) : ""; mayHaveComments(old)) {
        backup = concat(file.string(), ".orig");
        for (int copy = 2; std::filesystem::exists(*backup); ++copy) {
            backup = concat(file.string(), ".orig", copy);
        }
        writeFileAtomically(*backup, old);
    }
    saveDocument(m_document, file);
    m_saved = m_document;
    m_file = file;
    emit changed(nullptr);
    return backup;
}

Json ConfigDraft::valueAt(std::string_view path) const
{
    const std::string section(path.substr(0, path.find('.')));
    const Json document =
        m_document.contains(section) ? withShorthandExpanded(Json{{section, m_document[section]}}, path) : Json();
    const Json* value = findValue(document, path);
    return value != nullptr ? *value : Json();
}

void ConfigDraft::set(std::string_view path, const Json& value, const QObject* editor)
{
    Json document = withShorthandExpanded(m_document, path);
    // A key of the saved file becomes null, which means absent too, and so keeps its place for the next value.
    if (value.is_null() && findValue(m_saved, path) == nullptr) {
        removeValue(document, path);
    } else {
        setValue(document, path, value);
    }
    change(std::move(document), path, editor);
}

void ConfigDraft::replace(Json document, const QObject* editor)
{
    change(std::move(document), "", editor);
}

void ConfigDraft::change(Json document, std::string_view path, const QObject* editor)
{
    constexpr std::size_t kMostSteps = 200;
    if (document != m_document) {
        const std::pair edit(editor, std::string(path));
        if (std::exchange(m_lastEdit, edit) != edit || editor == nullptr) {
            m_earlier.push_back(m_document);
        }
        if (m_earlier.size() > kMostSteps) {
            m_earlier.erase(m_earlier.begin());
        }
        m_later.clear();
        m_document = std::move(document);
    }
    emit changed(editor);
}

void ConfigDraft::travel(std::vector<Json>& from, std::vector<Json>& to)
{
    if (from.empty()) {
        return;
    }
    to.push_back(std::exchange(m_document, std::move(from.back())));
    from.pop_back();
    m_lastEdit = {};
    emit changed(nullptr);
}

void ConfigDraft::setWorkingFolder(const std::filesystem::path& folder, const QObject* editor)
{
    m_workingFolder = folder;
    emit changed(editor);
}

} // namespace shardtune::ui
