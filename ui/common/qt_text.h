#pragma once

#include <QFile>
#include <QString>

#include <filesystem>
#include <string_view>

namespace shardtune::ui {

inline QString qt(std::string_view text)
{
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

inline QString qtPath(const std::filesystem::path& path)
{
    return QFile::decodeName(path.c_str());
}

inline std::filesystem::path pathOf(const QString& text)
{
    return QFile::encodeName(text).toStdString();
}

/// Qt would take a tooltip with angle brackets for markup.
inline QString plainToolTip(const QString& text)
{
    return text.isEmpty() ? text : "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

/// Stands for a figure that is not known.
inline const QString kUnknown = QStringLiteral("–");

} // namespace shardtune::ui
