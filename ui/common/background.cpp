#include "ui/common/background.h"

#include "ui/common/qt_text.h"

#include <utility>

namespace shardtune::ui {
namespace {

int busyBackgrounds = 0;

} // namespace

Background::Background()
{
    m_worker.setMaxThreadCount(1);
}

Background::~Background()
{
    cancel();
    m_worker.waitForDone();
}

void Background::cancel()
{
    ++m_latest;
    m_worker.clear();
    setBusy(false);
}

bool Background::anyIsBusy()
{
    return busyBackgrounds > 0;
}

void Background::setBusy(bool busy)
{
    if (std::exchange(m_isBusy, busy) != busy) {
        busyBackgrounds += busy ? 1 : -1;
    }
}

void Background::startStep(std::function<Step(const IsOvertaken&)> work)
{
    cancel();
    setBusy(true);
    m_worker.start([this, number = m_latest.load(), work = std::move(work)] {
        const IsOvertaken isOvertaken = [this, number] { return number != m_latest; };
        Step finish;
        try {
            finish = work(isOvertaken);
        } catch (const std::exception& error) {
            finish = [this, message = qt(error.what())] { emit failed(message); };
        }
        QMetaObject::invokeMethod(this, [this, isOvertaken, finish = std::move(finish)] {
            if (!isOvertaken()) {
                setBusy(false);
                finish();
            }
        });
    });
}

} // namespace shardtune::ui
