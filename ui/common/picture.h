#pragma once

class QString;
class QWidget;

namespace shardtune::ui {

/// Gives a chart a menu that copies it, and saves it as PNG or SVG.
void addPictureActions(QWidget* chart);

/// As SVG if the name ends so, and otherwise as PNG. False if the file cannot be written.
bool savePicture(QWidget& chart, const QString& file);

} // namespace shardtune::ui
