#pragma once

#include <QLayout>

namespace shardtune::ui {

/// Places widgets like words: from left to right, and on the next line when one is full.
class FlowLayout final : public QLayout {
public:
    explicit FlowLayout(QWidget* parent);
    ~FlowLayout() override;

    void addItem(QLayoutItem* item) override { m_items.append(item); }
    int count() const override { return static_cast<int>(m_items.size()); }
    QLayoutItem* itemAt(int index) const override { return m_items.value(index); }
    QLayoutItem* takeAt(int index) override;
    Qt::Orientations expandingDirections() const override { return {}; }
    bool hasHeightForWidth() const override { return true; }
    int heightForWidth(int width) const override;
    QSize sizeHint() const override;
    void setGeometry(const QRect& area) override;

private:
    QList<QRect> placesWithin(int width) const;

    QList<QLayoutItem*> m_items;
};

} // namespace shardtune::ui
