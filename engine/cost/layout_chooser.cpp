#include "engine/cost/layout_chooser.h"

#include "engine/cost/balance.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace shardtune {
namespace {

/// Of the embedding, the model's kinds of layer, the MTP layers and the head: the time in eighths of the slowest
/// kind's. Rounded like this, most strategies of one pipeline share a problem, and a layout does not turn on
/// differences within the error.
void appendRoundedTimes(std::vector<int>& times, const Composition& c)
{
    // The slower of the GPU and its host sets a layer's pace.
    const auto secondsOf = [&](int kind) {
        const PassTime& forward = c.times.forward[kind];
        const PassTime& backward = c.times.backward[kind];
        return std::max(forward.seconds + backward.seconds, forward.launchSeconds + backward.launchSeconds);
    };
    const auto kinds = static_cast<int>(c.job.model.kinds.size());
    double slowest = 0;
    for (int kind = 1; kind <= kinds; ++kind) {
        slowest = std::max(slowest, secondsOf(kind));
    }
    const auto append = [&](double seconds) {
        times.push_back(static_cast<int>(std::lround(std::min(8 * seconds / slowest, 1e9))));
    };
    for (int kind = 0; kind <= kinds; ++kind) {
        append(secondsOf(kind));
    }
    append(c.job.model.mtpLayers > 0 ? secondsOf(c.profile.mtp()) : 0);
    append(secondsOf(c.profile.head()));
}

BalanceProblem timeProblemOf(const Composition& c, bool mtpStandsApart)
{
    std::vector<int> times;
    appendRoundedTimes(times, c);
    BalanceProblem problem{.pipeline = c.pipeline,
                           .embeddingSeconds = 1.0 * times.front(),
                           .headSeconds = 1.0 * times.back(),
                           .mtpSeconds = 1.0 * times[times.size() - 2],
                           .mtpStandsApart = mtpStandsApart};
    for (const int kind : c.job.model.order) {
        problem.layerSeconds.push_back(std::max(1, times[kind + 1]));
    }
    return problem;
}

/// The bytes of a layer's weights, gradients and optimizer state on one rank.
double stateBytesOf(const Composition& c, int kind)
{
    const WeightCount& weights = c.profile.layers[kind].weights;
    const auto part = [&](double Bundle::* figure, int shardedFrom) {
        return c.shardingStage() >= shardedFrom ? c.shardOf(weights, figure) : weights.total(figure);
    };
    return (c.job.strategy.offloads(Offloaded::Parameters) ? 0 : part(&Bundle::bytes, 3)) +
           part(&Bundle::trained, 2) * c.profile.gradientBytes +
           (1 - optimizerShareOnHost(c.job)) * part(&Bundle::stateBytes, 1);
}

void addMemoryOfLayers(BalanceProblem& problem, const Composition& c)
{
    const double savedShare = (1 - offloadedShareOf(c.job)) * (1 + fragmentationOf(c.inputs));
    std::vector<std::pair<double, double>> ofKinds;
    for (int kind = 1; kind <= std::ssize(c.job.model.kinds); ++kind) {
        ofKinds.emplace_back(stateBytesOf(c, kind), savedBytesOf(c, kind) * savedShare);
    }
    for (const int kind : c.job.model.order) {
        problem.layerStateBytes.push_back(ofKinds[kind].first);
        problem.layerSavedBytes.push_back(ofKinds[kind].second);
    }
    for (int chunk = 0; chunk < c.pipeline.chunks(); ++chunk) {
        const InFlight& held =
            c.schedule.fullestMomentsAt(c.pipeline.stageOf(chunk)).front()[chunk / c.pipeline.stages];
        problem.inFlight.push_back(held.whole + held.forWeights / 2.0);
    }
}

double spareBytesOn(const Composition& c, std::span<const StageWeights> weights, int stage)
{
    return *c.inputs.machine.memoryBytes * c.inputs.constants.usableMemory -
           memoryOfStage(c, stage, weights[c.contents.stages[stage].contents], false).parts.total();
}

/// Moving layers helps only if some stage has too little room and a late one, with less in flight, has some to spare.
bool isWorthFitting(const Composition& c, std::span<const StageWeights> weights)
{
    const auto fits = [&](int stage) { return spareBytesOn(c, weights, stage) >= 0; };
    const int last = c.pipeline.stages - 1;
    return (fits(last) || fits(last - 1)) && !std::ranges::all_of(c.contents.earliestStage, fits);
}

/// The composition's layout with its layers moved so that every stage fits. Nothing if there is no such layout.
std::optional<LayoutId> fittedInMemory(const Composition& c, std::span<const StageWeights> weights)
{
    std::vector<double> spare;
    spare.reserve(c.pipeline.stages);
    for (int stage = 0; stage < c.pipeline.stages; ++stage) {
        spare.push_back(spareBytesOn(c, weights, stage));
    }
    if (std::accumulate(spare.begin(), spare.end(), 0.0) < 0) {
        return std::nullopt;
    }

    PipelineLayout layout = layoutOf(*c.job.strategy.layout);
    BalanceProblem problem = timeProblemOf(c, layout.mtpStandsApart);
    addMemoryOfLayers(problem, c);
    problem.roomBytes = spare;
    std::ranges::transform(layerBytesOfStages(problem, layout.layers), spare, problem.roomBytes.begin(), std::plus());
    layout.layers = balanceLayers(problem, layout.layers);
    const bool fitsNow =
        std::ranges::equal(layerBytesOfStages(problem, layout.layers), problem.roomBytes, std::less_equal());
    return fitsNow ? std::optional(idOf(layout)) : std::nullopt;
}

} // namespace

LayoutId LayoutChooser::layoutFor(Strategy strategy)
{
    strategy.layout.reset();
    const std::vector<LayoutId>& balanced = balancedInTime(m_composer.compose(strategy));
    if (!m_composer.inputs().machine.memoryBytes) {
        return balanced.front();
    }
    for (const LayoutId layout : balanced) {
        strategy.layout = layout;
        const Composition c = m_composer.compose(strategy);
        const std::span weights = m_composer.stageWeightsOf(c);
        if (layout == balanced.front() && !isWorthFitting(c, weights)) {
            break;
        }
        if (const auto fitted = fittedInMemory(c, weights)) {
            return *fitted;
        }
    }
    return balanced.front();
}

const std::vector<LayoutId>& LayoutChooser::balancedInTime(const Composition& composition)
{
    const Pipeline& pipeline = composition.pipeline;
    m_key = {pipeline.stages, pipeline.chunksPerStage, scheduleOf(pipeline.schedule).isVShaped ? 1 : 0};
    appendRoundedTimes(m_key, composition);
    const auto [entry, isNew] = m_balanced.try_emplace(m_key);
    std::vector<LayoutId>& layouts = entry->second;
    if (!isNew) {
        return layouts;
    }
    const Model& model = composition.job.model;
    const int mostTogether = mostChunksOf(model.layers(), pipeline.stages, false);
    const bool mustMove = pipeline.chunks() > mostTogether;
    // Apart from a tied head, the MTP layers would need a third copy of the embedding's table.
    const bool mayMove = !model.tiedHead && mostChunksOf(model.layers(), pipeline.stages, m_movesMtp) > mostTogether;
    double fastest = 0;
    for (const bool isApart : {false, true}) {
        if (isApart ? mustMove || mayMove : !mustMove) {
            const BalanceProblem problem = timeProblemOf(composition, isApart);
            const auto layers = balanceLayers(problem, startingLayersOf(model.layers(), pipeline.chunks(), isApart));
            const double seconds = secondsPerMicroBatch(problem, layers);
            layouts.insert(seconds < fastest ? layouts.begin() : layouts.end(),
                           idOf({layers, model.mtpLayers, isApart}));
            fastest = seconds;
        }
    }
    return layouts;
}

} // namespace shardtune
