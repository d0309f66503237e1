#pragma once

#include <span>

namespace shardtune {

/// How an estimate will move with a result: to `value + slope * z`, where z is the result's standard normal surprise.
struct MovingEstimate {
    double value = 0;
    double slope = 0;
};

/// E[max(X, 0)] for a normal X with mean `lead`. It never reaches 0, so that even hopeless candidates are ordered.
double expectedLead(double lead, double deviation);

/// The knowledge gradient (Frazier, Powell and Dayanik, 2009): by how much the highest of the estimates is expected to
/// rise once the result is known. Reorders and overwrites them.
double expectedRise(std::span<MovingEstimate> estimates);

} // namespace shardtune
