#pragma once

#include <QObject>
#include <QThreadPool>

#include <atomic>
#include <functional>
#include <memory>

namespace shardtune::ui {

/// Work off the UI thread, one piece at a time. A piece that a newer one has overtaken is dropped.
/// As a member, declare it last: it waits for its work when it goes, and that work may use the other members.
class Background : public QObject {
    Q_OBJECT

public:
    /// Lets long work end early.
    using IsOvertaken = std::function<bool()>;

    /// Work that fills every core must give way, or the UI thread would get only its share of one.
    enum class Priority { Normal, Low };

    explicit Background(Priority priority = Priority::Normal);
    ~Background() override;

    /// `work` runs on another thread, and `deliver` gets its result on this one. If it throws, failed() is emitted.
    template <typename Work, typename Deliver>
    void start(Work work, Deliver deliver)
    {
        startStep([work = std::move(work), deliver = std::move(deliver)](const IsOvertaken& isOvertaken) -> Step {
            using Result = std::invoke_result_t<Work, const IsOvertaken&>;
            return [deliver, result = std::make_shared<Result>(work(isOvertaken))] { deliver(std::move(*result)); };
        });
    }
    /// Calls `step` on this thread, once the painting and input that wait have had their turn.
    void defer(std::function<void()> step);
    void cancel();

    bool isBusy() const { return m_isBusy; }
    /// Whether any result is still to come, anywhere in the program.
    static bool anyIsBusy();

signals:
    void failed(const QString& message);

private:
    using Step = std::function<void()>;

    void startStep(std::function<Step(const IsOvertaken&)> work);
    void setBusy(bool busy);

    Priority m_priority;
    QThreadPool m_worker;
    std::atomic<int> m_latest = 0;
    bool m_isBusy = false;
};

} // namespace shardtune::ui
