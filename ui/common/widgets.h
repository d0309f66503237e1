#pragma once

#include <QFrame>
#include <QLabel>

class QBoxLayout;
class QDialog;
class QPlainTextEdit;
class QPushButton;
class QSplitter;

// The small parts that all pages are made of. A role is a look from resources/style.qss.
namespace shardtune::ui {

/// Shows its text as text, never as markup.
QLabel* makeLabel(const QString& text, const char* role = "");
QPushButton* makeButton(const QString& text, const QString& name, const char* role = "");
/// Read-only, in a fixed font.
QPlainTextEdit* makeTextView(const QString& name);
/// `shares` are the parts' proportions.
QSplitter* makeSplitter(Qt::Orientation orientation, const QList<QWidget*>& parts, const QList<int>& shares);
/// The vertical layout of a page, with its margins.
QBoxLayout* makePageLayout(QWidget* page);
/// A title, the content, and Cancel beside a default button. The dialog deletes itself when it closes.
QBoxLayout* makeDialogLayout(QDialog* dialog, const QString& title, QLayout* content, const QString& action);
/// What a page shows while it has nothing else to.
QWidget* makeEmptyState(const QString& title, const QString& advice, const QList<QPushButton*>& actions);

/// Sets a property that the style sheet depends on.
void restyle(QWidget* widget, const char* property, const QVariant& value);

/// One line that ends in an ellipsis, and gains a tooltip, rather than widen its window.
class ElidedLabel : public QLabel {
public:
    explicit ElidedLabel(const char* role = "");

    void setLine(const QString& line);
    const QString& line() const { return m_line; }

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    QString m_line;
};

/// A panel around one widget.
class Card : public QFrame {
public:
    /// Without a title there is no header.
    explicit Card(QWidget* content, const QString& title = {});

    void setSubtitle(const QString& text) { m_subtitle->setLine(text); }
    void addToHeader(QWidget* widget);

private:
    QBoxLayout* m_header;
    ElidedLabel* m_subtitle;
};

/// One headline figure with a line about it.
class Tile : public QFrame {
public:
    explicit Tile(const QString& caption);

    void setFigure(const QString& figure, const QString& detail);
    QString figure() const { return m_figure->line(); }

private:
    ElidedLabel* m_figure;
    ElidedLabel* m_detail;
};

/// An error or warning, hidden while there is none.
class Notice : public QLabel {
public:
    Notice();

    void showError(const QString& text) { display(text, "error"); }
    void showWarning(const QString& text) { display(text, "warning"); }

private:
    void display(const QString& text, const char* role);
};

} // namespace shardtune::ui
