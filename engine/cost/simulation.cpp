#include "engine/cost/simulation.h"

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/cost/composer.h"
#include "engine/cost/cost_model.h"
#include "engine/graph/decoder.h"
#include "engine/graph/parallelizer.h"
#include "engine/plan/constraints.h"

#include <deque>
#include <map>
#include <ranges>
#include <unordered_map>
#include <utility>

namespace shardtune {
namespace {

/// An action's phase, model chunk and micro batch.
using ActionKey = std::tuple<Phase, int, int>;

/// What the stages tell each other.
struct Exchange {
    /// The arrival time of each point-to-point transfer, by the action that receives it.
    std::map<ActionKey, double> arrivals;
    /// For a group's nth collective that spans stages: when each stage reached it.
    std::map<std::pair<Group, int>, std::map<int, double>> meetings;
};

class StageSimulator {
public:
    /// `offloadSeconds` is the stage's wait for its host in a step.
    StageSimulator(const Composition& composition, int stage, const StageTime& time, double offloadSeconds,
                   std::size_t mostEvents)
        : m_composition(composition),
          m_prices(composition.prices),
          m_times(composition.times),
          m_links(composition.links),
          m_stage(stage),
          m_contents(composition.contents.distinct[composition.contents.stages[stage].contents]),
          m_tableHolders(
              1 + static_cast<int>(std::ranges::count_if(composition.contents.distinct, &StageContents::copiesTable))),
          m_program(
              parallelize(withKeyValueCopies(composition.job),
                          Mesh(composition.job.strategy, composition.job.options.rankOrder).rankAt({.stage = stage}))),
          m_routines(routinesOf(m_program)),
          m_waitShare(time.waitShare),
          m_gatherShare(time.gatherShare),
          m_secondsBeforeForward(
              (m_prices.microBatchSeconds(m_times.execution) + offloadSeconds / m_program.microBatches) /
              composition.pipeline.chunksPerStage),
          m_eventsLeft(mostEvents)
    {
        for (const Op& op : m_program.ops) {
            m_work.push_back(workOf(m_program, op));
        }
    }

    bool isFinished() const { return m_action == m_program.step.size(); }
    double now() const { return m_now; }
    double end() const { return std::max(m_now, m_dataQueue.freeAt); }

    /// Runs until the stage has to wait for one that was not simulated that far. False if it made no progress.
    bool advance(Exchange& exchange, Timeline& timeline)
    {
        const auto before = std::tuple(m_action, m_position, m_hasArrived);
        for (; !isFinished(); ++m_action, m_position = 0) {
            const Action& action = m_program.step[m_action];
            const std::vector<int>& routine = m_routines[{action.phase, action.chunk}];
            for (; m_position < routine.size(); ++m_position) {
                if (!run(routine[m_position], action, exchange, timeline)) {
                    return before != std::tuple(m_action, m_position, m_hasArrived);
                }
            }
            if (m_actionStart) {
                const TimePart part = action.phase == Phase::Prepare || action.phase == Phase::Update
                                          ? TimePart::Optimizer
                                          : (isPassOfLayers(action.phase) ? TimePart::Compute : TimePart::Pipeline);
                timeline.events.push_back({m_stage, Lane::Schedule, std::string(kPhaseNames[action.phase]), part,
                                           action.microBatch, *std::exchange(m_actionStart, std::nullopt), now()});
            }
        }
        return before != std::tuple(m_action, m_position, m_hasArrived);
    }

private:
    std::int64_t keyOf(TensorId tensor, int microBatch) const
    {
        const TensorId storage = m_program.storageOf(tensor);
        return storage + (m_program[storage].persistent ? 0 : microBatch) * std::ssize(m_program.tensors);
    }

    /// Simulates one operation. False if it has to wait for another stage first.
    bool run(int index, const Action& action, Exchange& exchange, Timeline& timeline)
    {
        const Op& op = m_program.ops[index];
        if (op.lastMicroBatchOnly && action.microBatch != m_program.microBatches - 1) {
            return true;
        }
        if (op.kind == OpKind::Receive) {
            const auto arrival = exchange.arrivals.find({action.phase, action.chunk, action.microBatch});
            if (arrival == exchange.arrivals.end()) {
                return false;
            }
            m_inputReadyAt[{action.phase == Phase::ReceiveActivation ? Phase::Forward : Phase::Backward, action.chunk,
                            action.microBatch}] = arrival->second;
            return true;
        }
        awaitOperands(op, action);
        if (!m_actionStart) {
            beginAction(action);
        }
        const Work& work = m_work[index];
        if (work.kind == WorkKind::Message &&
            (op.group == Group::Ends || op.group == Group::Model || op.group == Group::World) &&
            !meet(op.group, exchange)) {
            return false;
        }

        const double start = now();
        m_now += m_prices.kernelSeconds(work, m_times.execution);
        if (op.kind == OpKind::Send) {
            transfer(op, action, exchange);
        } else if (work.kind == WorkKind::Message) {
            communicate(op, work, action, timeline);
        }
        record(timeline, Lane::Device, op, work, action, start, now());
        if (isPassOfLayers(action.phase)) {
            m_waitDue += (m_waitShare + m_prices.stalledShare(work)) *
                         m_prices.launchSeconds(work, m_times.execution, m_links.groups);
        }
        // A late host also launches messages late, so its delay is added only when no activation message is in flight.
        if (m_now >= m_tensorQueue.freeAt) {
            m_now += std::exchange(m_waitDue, 0);
        }
        return true;
    }

    void awaitOperands(const Op& op, const Action& action)
    {
        if (m_readyAt.empty()) {
            return;
        }
        for (const TensorId operand : op.operands()) {
            if (const auto pending = m_readyAt.extract(keyOf(operand, action.microBatch))) {
                m_now = std::max(now(), pending.mapped());
            }
        }
    }

    /// As in the frameworks, a pass does not begin before its input is there, not even to recompute.
    void beginAction(const Action& action)
    {
        if (const auto input = m_inputReadyAt.extract({action.phase, action.chunk, action.microBatch})) {
            m_now = std::max(m_now, input.mapped());
        }
        m_actionStart = now();
        if (action.phase == Phase::Forward) {
            m_now += m_secondsBeforeForward;
        } else if (action.phase == Phase::Update) {
            m_now = std::max(now(), m_dataQueue.freeAt) + m_deferredSeconds + m_prices.stepSeconds(m_contents.layers);
        }
    }

    bool meet(Group group, Exchange& exchange)
    {
        std::map<int, double>& arrived = exchange.meetings[{group, m_meetings[group]}];
        arrived[m_stage] = now();
        m_hasArrived = std::ssize(arrived) < (group == Group::Ends ? m_tableHolders : m_program.job.strategy.pp);
        if (m_hasArrived) {
            return false;
        }
        m_now = std::ranges::max(arrived | std::views::values);
        ++m_meetings[group];
        return true;
    }

    void transfer(const Op& op, const Action& action, Exchange& exchange)
    {
        const bool isForward = action.phase == Phase::SendActivation;
        const bool isOnward = scheduleOf(m_program.job.pipeline().schedule).isVShaped ? op.peer > m_stage : isForward;
        const bool isFar = isOnward ? m_links.isFarFromNext[m_stage] != 0 : m_links.isFarFromPrevious(m_stage);
        m_now += transferSeconds(m_composition, isFar);
        exchange.arrivals[{isForward ? Phase::ReceiveActivation : Phase::ReceiveGradient,
                           action.chunk + (isForward ? 1 : -1), action.microBatch}] = now();
    }

    void communicate(const Op& op, const Work& work, const Action& action, Timeline& timeline)
    {
        double seconds = m_times.messageSeconds(work, linkOf(m_links.groups, op.group));
        double share = m_prices.hiddenShare(work);
        // The part of the gradient reduction that the framework cannot overlap is deferred until the update.
        const Tensor& source = m_program[m_program.storageOf(op.operands().front())];
        if (action.phase == Phase::Backward && source.role == Role::Gradient && source.persistent) {
            m_deferredSeconds += seconds * (1 - share);
            seconds *= share;
            share = 1;
        }
        const bool isData = isDataGroup(op.group);
        if (isData && !isPassOfLayers(action.phase) && source.role == Role::Weight) {
            seconds *= m_gatherShare;
        }
        const double done = (isData ? m_dataQueue : m_tensorQueue).send(m_now, seconds, share);
        if (share > 0) {
            record(timeline, isData ? Lane::DataMessages : Lane::TensorMessages, op, work, action, done - seconds,
                   done);
            for (const TensorId operand : op.operands()) {
                m_readyAt[keyOf(operand, action.microBatch)] = done;
            }
        }
    }

    void record(Timeline& timeline, Lane lane, const Op& op, const Work& work, const Action& action, double start,
                double end)
    {
        if (end <= start) {
            return;
        }
        if (m_eventsLeft == 0) {
            timeline.isShortened = true;
            return;
        }
        --m_eventsLeft;
        const std::string name = concat(kOpKindNames[op.kind], ' ', m_program[op.operands().back()].name);
        timeline.events.push_back({m_stage, lane, name, timePartOf(work), action.microBatch, start, end});
    }

    const Composition& m_composition;
    const Prices& m_prices;
    const LayerTimes& m_times;
    const MeshLinks& m_links;
    int m_stage;
    const StageContents& m_contents;
    /// The stages that have the embedding's table.
    int m_tableHolders;
    Program m_program;
    Routines m_routines;
    std::vector<Work> m_work;
    double m_waitShare;
    double m_gatherShare;
    double m_secondsBeforeForward;
    std::size_t m_eventsLeft;

    std::size_t m_action = 0;
    std::size_t m_position = 0;
    std::optional<double> m_actionStart;
    double m_now = 0;
    MessageQueue m_tensorQueue;
    MessageQueue m_dataQueue;
    double m_deferredSeconds = 0;
    double m_waitDue = 0;
    /// When each tensor that an overlapped message is using becomes ready.
    std::unordered_map<std::int64_t, double> m_readyAt;
    std::map<ActionKey, double> m_inputReadyAt;
    std::map<Group, int> m_meetings;
    /// The stage has reached a collective that spans stages, and waits for the others.
    bool m_hasArrived = false;
};

} // namespace

Timeline simulateStep(const CostInputs& inputs, const Strategy& strategy, std::size_t mostOperationEvents)
{
    Composer composer(inputs, nullptr);
    if (const auto fault = faultOfJob(withKeyValueCopies(composer.jobUnder(strategy)))) {
        throw InputError(*fault);
    }
    const Composition composition = composer.compose(strategy);
    const std::vector<StageEstimate> estimates = CostModel(inputs).estimateStages(strategy);
    std::deque<StageSimulator> stages;
    const DataTraffic traffic(composition, composer.messagesOf(composition));
    const std::span weights = composer.stageWeightsOf(composition);
    for (int stage = 0; stage < strategy.pp; ++stage) {
        const int contents = composition.contents.stages[stage].contents;
        const StageTime time =
            timeStage(composition, traffic, composition.contents.distinct[contents], weights[contents]);
        stages.emplace_back(composition, stage, time, estimates[stage].time[TimePart::Offload],
                            mostOperationEvents / strategy.pp);
    }

    Timeline timeline;
    Exchange exchange;
    for (bool moved = true; moved;) {
        moved = false;
        for (StageSimulator& stage : stages) {
            moved = stage.advance(exchange, timeline) || moved;
        }
    }
    if (!std::ranges::all_of(stages, &StageSimulator::isFinished)) {
        throw Error("the simulated stages wait for each other for ever");
    }
    for (const StageSimulator& stage : stages) {
        timeline.stepSeconds = std::max(timeline.stepSeconds, stage.end());
    }
    return timeline;
}

} // namespace shardtune
