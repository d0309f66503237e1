#pragma once

#include "ui/common/dialogs.h"

namespace shardtune::ui {

/// Gives a chart a menu that copies it, and saves it as PNG or SVG.
void addPictureActions(QWidget* chart);

/// As SVG if the name ends so, and otherwise as PNG. Throws Error.
void savePicture(QWidget& chart, const ChosenFile& file);

} // namespace shardtune::ui
