#include "ui/common/widgets.h"

#include "ui/common/qt_text.h"
#include "ui/common/theme.h"

#include <QBoxLayout>
#include <QDialog>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSplitter>
#include <QStyle>

namespace shardtune::ui {

QLabel* makeLabel(const QString& text, const char* role)
{
    auto* label = new QLabel(text);
    label->setTextFormat(Qt::PlainText);
    label->setProperty("role", role);
    return label;
}

QPushButton* makeButton(const QString& text, const QString& name, const char* role)
{
    auto* button = new QPushButton(text);
    button->setObjectName(name);
    button->setProperty("role", role);
    return button;
}

QPlainTextEdit* makeTextView(const QString& name)
{
    auto* view = new QPlainTextEdit;
    view->setObjectName(name);
    view->setAccessibleName(name);
    view->setReadOnly(true);
    view->setFont(fixedFont());
    return view;
}

QSplitter* makeSplitter(Qt::Orientation orientation, const QList<QWidget*>& parts, const QList<int>& shares)
{
    auto* splitter = new QSplitter(orientation);
    splitter->setHandleWidth(kGap);
    splitter->setChildrenCollapsible(false);
    QList<int> sizes;
    for (int index = 0; index < parts.size(); ++index) {
        splitter->addWidget(parts[index]);
        // Sizes far beyond the real ones are scaled down in proportion.
        sizes.append(shares[index] * 1000);
    }
    splitter->setSizes(sizes);
    return splitter;
}

QBoxLayout* makePageLayout(QWidget* page)
{
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins(kPageMargin, kGap + kGap / 2, kPageMargin, kGap + kGap / 2);
    layout->setSpacing(kGap);
    return layout;
}

QBoxLayout* makeDialogLayout(QDialog* dialog, const QString& title, QLayout* content, const QString& action)
{
    dialog->setWindowTitle(title);
    dialog->setMinimumWidth(560);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    QPushButton* cancel = makeButton("Cancel", "Cancel");
    QPushButton* accept = makeButton(action, action, "primary");
    accept->setDefault(true);
    QObject::connect(cancel, &QPushButton::clicked, dialog, &QDialog::reject);
    QObject::connect(accept, &QPushButton::clicked, dialog, &QDialog::accept);
    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    buttons->addWidget(cancel);
    buttons->addWidget(accept);

    QBoxLayout* layout = makePageLayout(dialog);
    layout->addWidget(makeLabel(title, "title"));
    layout->addLayout(content);
    layout->addLayout(buttons);
    return layout;
}

QWidget* makeEmptyState(const QString& title, const QString& advice, const QList<QPushButton*>& actions)
{
    auto* page = new QWidget;
    QBoxLayout* layout = makePageLayout(page);
    layout->addStretch();
    layout->addWidget(makeLabel(title, "title"), 0, Qt::AlignHCenter);
    layout->addWidget(makeLabel(advice, "muted"), 0, Qt::AlignHCenter);
    layout->addSpacing(kGap);
    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    for (QPushButton* action : actions) {
        buttons->addWidget(action);
    }
    buttons->addStretch();
    layout->addLayout(buttons);
    layout->addStretch();
    return page;
}

void restyle(QWidget* widget, const char* property, const QVariant& value)
{
    if (widget->property(property) == value) {
        return;
    }
    widget->setProperty(property, value);
    widget->style()->unpolish(widget);
    widget->style()->polish(widget);
}

ElidedLabel::ElidedLabel(const char* role)
{
    setTextFormat(Qt::PlainText);
    setProperty("role", role);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
}

void ElidedLabel::setLine(const QString& line)
{
    m_line = line;
    setText(fontMetrics().elidedText(line, Qt::ElideRight, contentsRect().width()));
    setToolTip(text() == line ? QString() : plainToolTip(line));
}

void ElidedLabel::resizeEvent(QResizeEvent* event)
{
    QLabel::resizeEvent(event);
    setLine(m_line);
}

Card::Card(QWidget* content, const QString& title) : m_header(new QHBoxLayout), m_subtitle(new ElidedLabel("caption"))
{
    setProperty("role", "card");
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(kGap, kGap, kGap, kGap);
    layout->setSpacing(kGap / 2);
    layout->addLayout(m_header);
    layout->addWidget(content, 1);

    QLabel* heading = makeLabel(title, "heading");
    m_header->setContentsMargins(kGap / 2, 0, 0, 0);
    m_header->setSpacing(kGap);
    m_header->addWidget(heading);
    m_header->addWidget(m_subtitle, 1);
    if (title.isEmpty()) {
        heading->hide();
        m_subtitle->hide();
    }
}

void Card::addToHeader(QWidget* widget)
{
    m_header->addWidget(widget);
}

Tile::Tile(const QString& caption) : m_figure(new ElidedLabel("figure")), m_detail(new ElidedLabel("caption"))
{
    setProperty("role", "card");
    setObjectName(caption);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(kGap + kGap / 2, kGap, kGap + kGap / 2, kGap);
    layout->setSpacing(0);
    layout->addWidget(makeLabel(caption, "caption"));
    layout->addWidget(m_figure);
    layout->addWidget(m_detail);
}

void Tile::setFigure(const QString& figure, const QString& detail)
{
    m_figure->setLine(figure);
    m_detail->setLine(detail);
}

Notice::Notice()
{
    setTextFormat(Qt::PlainText);
    setTextInteractionFlags(Qt::TextSelectableByMouse);
    setWordWrap(true);
    // A style sheet's padding would be ignored where the role is set after the label has been shown.
    setMargin(kGap);
    // A long path must not widen the window.
    QSizePolicy policy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    policy.setHeightForWidth(true);
    setSizePolicy(policy);
    hide();
}

void Notice::display(const QString& text, const char* role)
{
    constexpr int kMostLines = 6;
    const QStringList lines = text.split('\n');
    const bool cut = lines.size() > kMostLines;
    setText(cut ? lines.first(kMostLines - 1).join('\n') + QString("\n… and %1 more").arg(lines.size() - kMostLines + 1)
                : text);
    setToolTip(cut ? plainToolTip(text) : QString());
    restyle(this, "role", role);
    setVisible(!text.isEmpty());
}

} // namespace shardtune::ui
