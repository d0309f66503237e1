#pragma once

#include "engine/config/json.h"

#include <QObject>

#include <nlohmann/json.hpp>

#include <filesystem>

namespace shardtune::ui {

/// The config that is being edited. The form and the text view are both views of it.
class ConfigDraft : public QObject {
    Q_OBJECT

public:
    /// Throws InputError, and keeps the old config, if the file cannot be parsed.
    void open(const std::filesystem::path& file, const std::filesystem::path& workingFolder);
    /// Returns where the file's old text was kept, if it had comments, which saving drops. Throws Error.
    std::optional<std::filesystem::path> saveAs(const std::filesystem::path& file);

    const Json& document() const { return m_document; }
    const std::filesystem::path& file() const { return m_file; }
    const std::filesystem::path& workingFolder() const { return m_workingFolder; }
    bool isModified() const { return m_document != m_saved; }

    /// Also where the file says `"gpu": "T4"` for `"gpu": {"preset": "T4"}`. Null if it is absent.
    Json valueAt(std::string_view path) const;
    /// Null clears the key. `editor` is the view that made the change, and need not show it again.
    /// Without one, the change is a step of its own to undo.
    void set(std::string_view path, const Json& value, const QObject* editor);
    void replace(Json document, const QObject* editor);
    void setWorkingFolder(const std::filesystem::path& folder, const QObject* editor);

    /// Edits of one key in a row are one step.
    void undo() { travel(m_earlier, m_later); }
    void redo() { travel(m_later, m_earlier); }
    bool canUndo() const { return !m_earlier.empty(); }
    bool canRedo() const { return !m_later.empty(); }

signals:
    void changed(const QObject* editor);

private:
    void change(Json document, std::string_view path, const QObject* editor);
    void travel(std::vector<Json>& from, std::vector<Json>& to);

    std::vector<Json> m_earlier;
    std::vector<Json> m_later;
    /// Who made the latest step, and where.
    std::pair<const QObject*, std::string> m_lastEdit;
    Json m_document = Json::object();
    Json m_saved = Json::object();
    std::filesystem::path m_file;
    std::filesystem::path m_workingFolder;
};

} // namespace shardtune::ui
