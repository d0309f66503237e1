#include "ui/configure/config_draft.h"

#include "engine/config/document.h"
#include "engine/core/files.h"
#include "engine/core/text.h"

namespace shardtune::ui {
namespace {

bool mayHaveComments(std::string_view text)
{
    return contains(text, "#") || contains(text, "// ") || contains(text, "/*");
}

} // namespace

void ConfigDraft::open(const std::filesystem::path& file, const std::filesystem::path& workingFolder)
{
    m_saved = loadDocument(file);
    m_file = std::filesystem::absolute(file).lexically_normal();
    m_workingFolder = workingFolder;
    replace(m_saved, nullptr);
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

void ConfigDraft::set(std::string_view path, const Json& value, const QObject* editor)
{
    // A key of the saved file becomes null, which means absent too, and so keeps its place for the next value.
    if (value.is_null() && findValue(m_saved, path) == nullptr) {
        removeValue(m_document, path);
    } else {
        setValue(m_document, path, value);
    }
    emit changed(editor);
}

void ConfigDraft::replace(Json document, const QObject* editor)
{
    m_document = std::move(document);
    emit changed(editor);
}

void ConfigDraft::setWorkingFolder(const std::filesystem::path& folder, const QObject* editor)
{
    m_workingFolder = folder;
    emit changed(editor);
}

} // namespace shardtune::ui
