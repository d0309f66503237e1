#pragma once

#include <QStringList>

#include <filesystem>
#include <functional>
#include <optional>

class QWidget;

// Questions to the user. Cancel is the default answer of each, so that a stray key does no harm.
namespace shardtune::ui {

/// The action that the user chooses, or an empty text for Cancel.
QString choose(QWidget* parent, const QString& question, const QStringList& actions);
/// Whether the user chooses `action` rather than Cancel.
bool confirm(QWidget* parent, const QString& question, const QString& action);
/// The same, but returns at once and hands over the answer when there is one.
void confirmLater(QWidget* parent, const QString& question, const QString& action,
                  const std::function<void(bool)>& answered);
void showProblem(QWidget* parent, const QString& text);

struct ChosenFile {
    std::filesystem::path path;
    /// It exists, and the user has agreed to replace it.
    bool mayReplace = false;
};

/// Nothing if the user cancels. A name without an extension gets that of `suggestion`.
std::optional<ChosenFile> askForNewFile(QWidget* parent, const QString& title, const QString& suggestion);

} // namespace shardtune::ui
