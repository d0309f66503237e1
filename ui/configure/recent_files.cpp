#include "ui/configure/recent_files.h"

#include "ui/common/qt_text.h"

#include <QSettings>

namespace shardtune::ui {
namespace {

const QString kRecentKey = QStringLiteral("recentFiles");
constexpr int kMostRecentFiles = 8;

} // namespace

std::vector<RecentFile> recentFiles()
{
    std::vector<RecentFile> files;
    for (const QVariant& entry : QSettings().value(kRecentKey).toList()) {
        const QStringList paths = entry.toStringList();
        if (paths.size() == 2 && QFile::exists(paths[0])) {
            files.push_back({pathOf(paths[0]), pathOf(paths[1])});
        }
    }
    return files;
}

void rememberFile(const RecentFile& recent)
{
    const auto entryOf = [](const RecentFile& each) {
        return QVariant(QStringList{qtPath(each.file), qtPath(each.workingFolder)});
    };
    QVariantList entries = {entryOf(recent)};
    for (const RecentFile& earlier : recentFiles()) {
        if (earlier.file != recent.file && entries.size() < kMostRecentFiles) {
            entries.append(entryOf(earlier));
        }
    }
    QSettings().setValue(kRecentKey, entries);
}

} // namespace shardtune::ui
