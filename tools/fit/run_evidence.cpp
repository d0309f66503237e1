#include "tools/fit/run_evidence.h"

#include "engine/base/statistics.h"
#include "engine/cost/cost_model.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

namespace shardtune::fit {
namespace {

/// The usual error of a run's time, and of that time against the others of its sweep. A run has both residuals, so
/// each counts half.
constexpr double kUsualError = 0.08;
constexpr double kUsualErrorInSweep = 0.04;
constexpr double kShareOfEach = 0.5;
constexpr double kRunsOfFullWeightInSweep = 6;
constexpr double kRunsOfFullWeightInSource = 30;
constexpr double kWeightOfVerySlowRun = 0.4;
/// Of a larger source, only every second or third run is priced, and counts that much more.
constexpr std::size_t kMostRunsOfSource = 400;

struct Timing {
    Strategy strategy;
    double seconds;
    double weight;
};

std::vector<double> residualsOf(CostModel& model, std::span<const Timing> timings)
{
    std::vector<double> errors;
    for (const Timing& timing : timings) {
        errors.push_back(std::log(model.estimateRoughly(timing.strategy).stepSeconds / timing.seconds));
    }
    // The sweep's common factor, as a robust mean, which unlike the median is smooth in the constants.
    double level = median(errors);
    constexpr int kRounds = 8;
    for (int round = 0; round < kRounds; ++round) {
        double sum = 0;
        double total = 0;
        for (std::size_t index = 0; index < errors.size(); ++index) {
            const double weight =
                timings[index].weight / (2 + std::pow((errors[index] - level) / kUsualErrorInSweep, 2));
            sum += weight * errors[index];
            total += weight;
        }
        level = sum / total;
    }
    std::vector<double> residuals;
    for (std::size_t index = 0; index < errors.size(); ++index) {
        const double scale = std::sqrt(kShareOfEach * timings[index].weight);
        residuals.push_back(scale * robust(errors[index], kUsualError));
        residuals.push_back(scale * robust(errors[index] - level, kUsualErrorInSweep));
    }
    return residuals;
}

} // namespace

std::vector<std::vector<double>> weightsOf(const Source& source)
{
    std::vector<std::vector<double>> weights;
    double total = 0;
    for (const Sweep& sweep : source.sweeps) {
        const auto count = static_cast<double>(std::ranges::count_if(sweep.runs, isTimed));
        double fastest = HUGE_VAL;
        for (const MeasuredRun& run : sweep.runs) {
            fastest = isTimed(run) ? std::min(fastest, *run.stepSeconds) : fastest;
        }
        std::vector<double>& ofSweep = weights.emplace_back();
        for (const MeasuredRun& run : sweep.runs) {
            ofSweep.push_back(!isTimed(run)
                                  ? 0
                                  : std::min(1.0, std::sqrt(kRunsOfFullWeightInSweep / count)) *
                                        std::lerp(kWeightOfVerySlowRun, 1, std::pow(fastest / *run.stepSeconds, 2)));
            total += ofSweep.back();
        }
    }
    for (std::vector<double>& ofSweep : weights) {
        for (double& weight : ofSweep) {
            weight *= std::sqrt(kRunsOfFullWeightInSource / std::max(total, kRunsOfFullWeightInSource));
        }
    }
    return weights;
}

std::vector<Evidence> evidenceOfRuns(const Source& source, const std::function<bool(const Sweep&)>& isWanted)
{
    std::size_t runs = 0;
    for (const Sweep& sweep : source.sweeps) {
        runs += std::ranges::count_if(sweep.runs, isTimed);
    }
    const std::size_t stride = 1 + runs / kMostRunsOfSource;
    const std::vector<std::vector<double>> weights = weightsOf(source);
    std::vector<Evidence> evidence;
    std::shared_ptr<CostModel> model;
    std::size_t passed = 0;
    for (std::size_t index = 0; index < source.sweeps.size(); ++index) {
        const Sweep& sweep = source.sweeps[index];
        std::vector<Timing> timings;
        for (std::size_t run = 0; run < sweep.runs.size(); ++run) {
            if (isTimed(sweep.runs[run]) && passed++ % stride == 0) {
                timings.push_back({sweep.runs[run].strategy, *sweep.runs[run].stepSeconds,
                                   weights[index][run] * static_cast<double>(stride)});
            }
        }
        if (timings.empty() || !isWanted(sweep)) {
            continue;
        }
        const CostInputs& inputs = sweep.inputs;
        model = std::make_shared<CostModel>(withKnownFacts(source, sweep), model.get());
        evidence.push_back({inputs.gpuFamily, inputs.framework, source.authors + " on " + inputs.gpuFamily,
                            originsOf(inputs.gpuFamily, inputs.framework, Fit()),
                            [model, timings = std::move(timings)](const Constants& constants) {
                                model->setConstants(constants);
                                return residualsOf(*model, timings);
                            }});
    }
    return evidence;
}

} // namespace shardtune::fit
