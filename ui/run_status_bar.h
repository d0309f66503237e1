#pragma once

#include <QStatusBar>

class QLabel;
class QProgressBar;

namespace shardtune::ui {

class ElidedLabel;
struct RunView;

/// The followed run's state, visible under every page.
class RunStatusBar : public QStatusBar {
public:
    RunStatusBar();

    void showNoRun();
    void showRun(const RunView& view);

private:
    QLabel* m_icon;
    ElidedLabel* m_text;
    QProgressBar* m_progress;
};

} // namespace shardtune::ui
