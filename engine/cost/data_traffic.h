#pragma once

#include "engine/cost/composition.h"

namespace shardtune {

/// What moving gradients and weights among the data ranks costs a stage, as far as it is exposed.
/// This is the closed form of what the gradient sync and sharding passes add to a program.
class DataTraffic {
public:
    explicit DataTraffic(const Composition& composition);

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
    double seconds(Collective collective, Group group, const WeightCount& weights, double bytesEach,
                   double Bundle::* messages) const;
    double gatherSeconds(const WeightCount& weights) const;
    double sumSeconds(const WeightCount& weights) const;
    double exposedSync(const StageKind& stage, const ByLayerKind<double>& passes) const;

    const Composition& m_composition;
    double m_gradientBytes;
    /// By kind of layer: to gather its weights, to do so again for the backward pass, and to sum its gradients.
    ByLayerKind<double> m_gather{};
    ByLayerKind<double> m_regather{};
    ByLayerKind<double> m_sum{};
};

} // namespace shardtune
