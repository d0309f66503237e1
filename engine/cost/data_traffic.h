#pragma once

#include "engine/cost/composition.h"

namespace shardtune {

/// In seconds, by kind of layer: to gather its weights, to do so again for the backward pass, and to sum its gradients.
/// They do not depend on the micro batch or the virtual stages.
struct LayerMessages {
    ByLayerKind<double> gather{};
    ByLayerKind<double> regather{};
    ByLayerKind<double> sum{};
};

LayerMessages timeLayerMessages(const Composition& composition);

/// What moving gradients and weights among the data ranks costs a stage, as far as it is exposed.
/// This is the closed form of what the gradient sync and sharding passes add to a program.
class DataTraffic {
public:
    /// Both must outlive it.
    DataTraffic(const Composition& composition, const LayerMessages& messages);

    // `passes` are the lengths of the stage's layers' passes, behind which messages can hide.

    // From sharding stage 2, in each micro batch.
    double inForward(const StageKind& stage, const ByLayerKind<double>& passes) const;
    double inBackward(const StageKind& stage, const ByLayerKind<double>& passes) const;

    /// From the end of the stage's last backward pass until it has the gradients that it updates by.
    double beforeUpdate(const StageKind& stage, const ByLayerKind<double>& passes, double updatedWeights) const;
    /// To sum the gradient of a tied table over both ends of the pipeline.
    double betweenEnds() const;
    double afterUpdate(const StageKind& stage) const;

private:
    double exposedSync(const StageKind& stage, const ByLayerKind<double>& passes) const;

    const Composition& m_composition;
    const LayerMessages& m_messages;
};

} // namespace shardtune
