#pragma once

#include "ui/common/background.h"
#include "ui/data/starter.h"
#include "ui/page.h"

class QPushButton;

namespace shardtune::ui {

class ComparisonView;
class Notice;
class RunList;

/// The stored runs, what can be done with them, and the selected ones against each other.
class ComparePage : public PageWidget {
public:
    explicit ComparePage(History& history);

    void makeRoom(bool isTight) override;

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeWelcome();
    QWidget* makeComparison();
    QLayout* makeHeader();
    void listRuns();
    void compareSelection();
    QStringList selectedArguments() const;
    void exportSelection(const QString& form, const QString& extension);
    void importRun();
    void deleteSelection();
    void remeasure();
    Notice& notice() { return currentIndex() == 0 ? *m_welcomeNotice : *m_notice; }

    History& m_history;
    CliCall m_cli;
    Starter m_starter;
    RunList* m_list;
    QWidget* m_listCard;
    ComparisonView* m_view;
    Notice* m_notice;
    Notice* m_welcomeNotice;
    QPushButton* m_remeasure;
    QPushButton* m_delete;
    QPushButton* m_export = nullptr;
    /// What the view was last given, so that a change to some other run does not redraw it.
    std::string m_compared;
    Background m_listing;
};

} // namespace shardtune::ui
