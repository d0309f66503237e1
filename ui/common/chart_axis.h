#pragma once

#include <QString>

class QFont;
class QValueAxis;

namespace shardtune::ui {

enum class Scale {
    /// Includes 0, so that sizes compare honestly.
    Linear,
    /// Ticks at powers of ten.
    Logarithmic,
    /// Logarithmic, with ticks such as "64 KiB".
    Bytes,
};

/// One axis of a Chart. Series hold positions along it, which on a logarithmic scale are the values' exponents.
class ChartAxis {
public:
    explicit ChartAxis(Scale scale);

    /// To be handed to a QChart, which then owns it.
    QValueAxis* axis() const { return m_axis; }

    /// Covers the values from `low` to `high` in about that many round steps.
    void fit(double low, double high, int steps, bool wholeSteps);
    /// Shows just about that stretch of positions, whether it includes 0 or not.
    void zoomTo(double low, double high, int steps, bool wholeSteps);
    void style(const QString& title, const QFont& font);
    /// The pixels by which the last label reaches beyond the room that Qt Charts leaves for it.
    int overhang(const QFont& font) const;

    double positionOf(double value) const;
    double valueAt(double position) const;
    /// From 0 at the axis's start to 1 at its end.
    double fractionOf(double value) const;
    QString textOf(double value) const;

private:
    void fitLinear(double low, double high, int steps, bool wholeSteps);
    void fitExponents(double low, double high, int steps);

    Scale m_scale;
    QValueAxis* m_axis;
};

} // namespace shardtune::ui
