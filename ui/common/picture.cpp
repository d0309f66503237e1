#include "ui/common/picture.h"

#include "ui/common/theme.h"
#include "ui/common/widgets.h"

#include <QApplication>
#include <QBuffer>
#include <QClipboard>
#include <QFileDialog>
#include <QMimeData>
#include <QPainter>
#include <QSaveFile>
#include <QSvgGenerator>

namespace shardtune::ui {
namespace {

void paintOnto(QPaintDevice& device, QWidget& chart)
{
    QPainter painter(&device);
    painter.fillRect(chart.rect(), theme().surface);
    chart.render(&painter, {}, {}, QWidget::DrawChildren);
}

QImage imageOf(QWidget& chart)
{
    // Sharp enough for a slide.
    constexpr int kPixelsPerPoint = 2;
    QImage image(chart.size() * kPixelsPerPoint, QImage::Format_RGB32);
    image.setDevicePixelRatio(kPixelsPerPoint);
    paintOnto(image, chart);
    return image;
}

QByteArray svgOf(QWidget& chart)
{
    QBuffer buffer;
    QSvgGenerator generator;
    generator.setOutputDevice(&buffer);
    generator.setSize(chart.size());
    generator.setViewBox(chart.rect());
    generator.setResolution(chart.logicalDpiX());
    generator.setTitle(chart.accessibleName());
    paintOnto(generator, chart);
    return buffer.data();
}

void askAndSave(QWidget* chart, const QString& extension)
{
    const QString file = askForNewFile(chart, "Save the chart", chart->accessibleName() + '.' + extension);
    if (!file.isEmpty() && !savePicture(*chart, file)) {
        showProblem(chart, "Cannot write " + file);
    }
}

} // namespace

bool savePicture(QWidget& chart, const QString& file)
{
    QSaveFile output(file);
    const bool isSvg = file.endsWith(".svg", Qt::CaseInsensitive);
    return output.open(QIODevice::WriteOnly) &&
           (isSvg ? output.write(svgOf(chart)) > 0 : imageOf(chart).save(&output, "PNG")) && output.commit();
}

void addPictureActions(QWidget* chart)
{
    addMenuAction(chart, "Copy picture", QKeySequence::Copy, [chart] {
        auto* picture = new QMimeData;
        picture->setImageData(imageOf(*chart));
        picture->setData("image/svg+xml", svgOf(*chart));
        QApplication::clipboard()->setMimeData(picture);
    });
    addMenuAction(chart, "Save as PNG…", {}, [chart] { askAndSave(chart, "png"); });
    addMenuAction(chart, "Save as SVG…", {}, [chart] { askAndSave(chart, "svg"); });
}

} // namespace shardtune::ui
