#include "engine/cost/layer_times.h"

#include <algorithm>
#include <cmath>

namespace shardtune {
namespace {

PassTime timePass(const PassProfile& pass, const Prices& prices, const GroupLinks& links, const LayerTimes& shares)
{
    PassTime time;
    MessageQueue queue;

    for (const Work& work : pass.work) {
        const double start = time.seconds;
        if (work.kind == WorkKind::Message) {
            queue.send(time.seconds, shares.messageSeconds(work, linkOf(links, work.group)), prices.hiddenShare(work));
        } else if (work.kind == WorkKind::Nothing) {
            time.seconds = std::max(time.seconds, queue.freeAt);
        } else {
            time.seconds += prices.kernelSeconds(work, shares.execution);
        }
        time.parts[timePartOf(work)] += time.seconds - start;
        time.weightSeconds += work.isWeightGradient ? time.seconds - start : 0;
        time.attentionSeconds += work.kind == WorkKind::FlashAttention ? time.seconds - start : 0;
        const double launch = prices.launchSeconds(work, shares.execution, links);
        const double stall = launch * prices.stalledShare(work);
        time.launchSeconds += launch;
        time.seconds += stall;
        time.parts[TimePart::Launch] += stall;
    }
    return time;
}

void timePasses(LayerTimes& times, const ModelProfile& profile, const Prices& prices, const GroupLinks& links)
{
    times.forward.clear();
    times.backward.clear();
    for (const LayerProfile& layer : profile.layers) {
        times.forward.push_back(timePass(layer.forward, prices, links, times));
        times.backward.push_back(timePass(layer.backward, prices, links, times));
    }
}

/// What is left of the layers' communication if `share` of it is hidden, but no more than their computation lasts.
double exposedShareOf(const LayerTimes& times, TimePart part, double share)
{
    TimeParts all;
    for (std::size_t kind = 1; kind + 1 < times.forward.size(); ++kind) {
        all.add(times.forward[kind].parts, 1);
        all.add(times.backward[kind].parts, 1);
    }
    return all[part] > 0 ? 1 - share * std::min(1.0, all[TimePart::Compute] / all[part]) : 1;
}

} // namespace

TimePart timePartOf(const Work& work)
{
    if (work.kind == WorkKind::Optimizer) {
        return TimePart::Optimizer;
    }
    if (work.kind != WorkKind::Message && work.kind != WorkKind::Nothing) {
        return work.isRepeat ? TimePart::Recompute : TimePart::Compute;
    }
    switch (work.kind == WorkKind::Nothing ? Group::Tensor : work.group) {
    case Group::Tensor:
        return TimePart::Tensor;
    case Group::Context:
        return TimePart::Context;
    case Group::Expert:
    case Group::ExpertTensor:
        return TimePart::Expert;
    case Group::Pipeline:
        return TimePart::Pipeline;
    default:
        return TimePart::Data;
    }
}

Execution executionOf(const Strategy& strategy, const Pipeline& pipeline)
{
    return {strategy.ep, strategy.tpOverlap.value_or(false) && strategy.mp > 1,
            strategy.ep > 1 && (strategy.epOverlap.value_or(false) || scheduleOf(pipeline.schedule).overlapsPasses),
            strategy.dispatcher.value_or(Dispatcher::AllToAll), strategy.cudaGraphs.value_or(CudaGraphs::None)};
}

ActivationSpreads activationSpreadsOf(const GroupLinks& links)
{
    const auto of = [&](Group group) { return linkOf(links, group).spread(); };
    return {of(Group::Tensor), of(Group::Context), of(Group::Expert), of(Group::ExpertTensor), of(Group::Pipeline)};
}

double LayerTimes::messageSeconds(const Work& work, const Link& link) const
{
    if (work.group != Group::Expert || work.collective != Collective::AllToAll) {
        const double share =
            work.group == Group::Tensor ? tensorShare : (work.group == Group::Context ? contextShare : 1);
        return link.seconds(work.collective, work.bytes) * (work.group == Group::ExpertTensor ? expertShare : share);
    }
    const Dispatcher dispatcher = execution.dispatcher;
    if (dispatcher == Dispatcher::AllGather) {
        return link.seconds(Collective::AllGather, work.bytes / work.topK * link.spread().ranks) * expertShare;
    }
    double copies = work.topK;
    if (dispatcher != Dispatcher::AllToAll) {
        // The expected number of distinct destinations among a token's experts.
        const double destinations = link.crossesNetwork() ? link.spread().domains() : link.spread().ranks;
        copies = destinations * (1 - std::pow(1 - 1 / destinations, work.topK));
    }
    return link.seconds(work.collective, work.bytes * copies / work.topK) * expertShare * dispatchShare;
}

LayerTimes timeLayers(const ModelProfile& profile, const Prices& prices, const GroupLinks& links,
                      const Execution& execution)
{
    const Constants& c = prices.constants();
    LayerTimes times{.execution = execution,
                     .expertShare = prices.expertLoad(execution),
                     .dispatchShare = prices.dispatchFactor(execution, linkOf(links, Group::Expert))};
    timePasses(times, profile, prices, links);
    if (execution.overlapsTensor || execution.overlapsExperts || linkOf(links, Group::Context).spread().ranks > 1) {
        times.tensorShare *= exposedShareOf(times, TimePart::Tensor, execution.overlapsTensor ? c.tpOverlap : 0);
        times.contextShare *= exposedShareOf(times, TimePart::Context, c.contextOverlap);
        times.expertShare *= exposedShareOf(times, TimePart::Expert, execution.overlapsExperts ? c.epOverlap : 0);
        timePasses(times, profile, prices, links);
    }
    return times;
}

double launchWaitShare(const LayerTimes& times, const LayerRuns& layers, const Constants& constants)
{
    // The host launches kernels while the device runs earlier ones, so the slower of the two sets the pace: layer by
    // layer if the host cannot run ahead, and over the whole micro batch if it can. `runAhead` blends the two.
    double host = 0;
    double device = 0;
    double waitByLayer = 0;
    for (const auto& [kind, count] : layers) {
        for (const PassTime* pass : {&times.forward[kind], &times.backward[kind]}) {
            host += count * pass->launchSeconds;
            device += count * pass->seconds;
            waitByLayer += count * std::max(0.0, pass->launchSeconds - pass->seconds);
        }
    }
    if (host == 0) {
        return 0;
    }
    const double lag = host - device;
    const double waitAsWhole =
        (lag + std::sqrt(lag * lag + constants.launchJitter * constants.launchJitter * host * device)) / 2;
    return std::lerp(waitByLayer, waitAsWhole, constants.runAhead) / host;
}

} // namespace shardtune
