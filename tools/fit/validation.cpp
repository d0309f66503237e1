#include "tools/fit/validation.h"

#include "engine/import/accuracy.h"
#include "engine/search/replay.h"
#include "tools/fit/error_fit.h"
#include "tools/fit/run_evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <set>
#include <thread>

namespace shardtune::fit {
namespace {

/// Models are many, so they are dealt into this many folds.
constexpr std::size_t kFoldsOfModels = 5;

/// A model is the same at any depth and sequence length, since sources cut models down to fit.
std::string modelKeyOf(const Model& model)
{
    const auto& ffn = model.layer(model.layers() - 1).ffn;
    const auto* mlp = std::get_if<Mlp>(&ffn);
    const auto* moe = std::get_if<Moe>(&ffn);
    return fmt::format("{} {}", model.hidden, mlp != nullptr ? mlp->width : (moe != nullptr ? moe->width : 0));
}

/// Calls `visit` with each sweep as read under its fold's fit, which also decides what counts as measured.
void visitHeldOut(const Study& study, const Folds& folds, std::span<const Fit> fits,
                  const std::function<void(std::size_t source, std::size_t sweep, const Sweep&)>& visit)
{
    for (std::size_t index = 0; index < study.sources.size(); ++index) {
        for (const std::size_t fold : std::set(folds[index].begin(), folds[index].end())) {
            Warnings repeated;
            const Source source = readSource(study.sources[index].file, study.untimedSuffixes, fits[fold], repeated);
            for (std::size_t sweep = 0; sweep < source.sweeps.size(); ++sweep) {
                if (folds[index][sweep] == fold) {
                    visit(index, sweep, source.sweeps[sweep]);
                }
            }
        }
    }
}

std::vector<Fit> fitsOfFolds(const Study& study, const Folds& folds)
{
    std::size_t count = 0;
    for (const std::vector<std::size_t>& ofSource : folds) {
        count = ofSource.empty() ? count : std::max(count, std::ranges::max(ofSource) + 1);
    }
    std::vector<Fit> fits(count);
    std::atomic<std::size_t> next = 0;
    std::vector<std::future<void>> workers;
    for (unsigned worker = 0; worker < std::max(1U, std::thread::hardware_concurrency()); ++worker) {
        workers.push_back(std::async(std::launch::async, [&] {
            for (std::size_t fold = next++; fold < count; fold = next++) {
                fits[fold] = fitRuns(study, folds, fold).fit;
            }
        }));
    }
    std::ranges::for_each(workers, &std::future<void>::get);
    return fits;
}

} // namespace

Folds foldsOf(const Study& study, LeftOut leftOut)
{
    Folds folds;
    std::map<std::string, std::size_t> numbers;
    for (const Source& source : study.sources) {
        folds.emplace_back();
        for (const Sweep& sweep : source.sweeps) {
            std::string key =
                leftOut == LeftOut::Source ? source.authors : lineageOfFramework(sweep.inputs.framework)[0];
            key = leftOut == LeftOut::Model ? modelKeyOf(sweep.inputs.job.model) : key;
            const std::size_t number = numbers.try_emplace(key, numbers.size()).first->second;
            folds.back().push_back(leftOut == LeftOut::Model ? number % kFoldsOfModels : number);
        }
    }
    return folds;
}

Outcome fitRuns(const Study& study, const Folds& folds, std::optional<std::size_t> leftOut)
{
    std::vector<Evidence> evidence;
    for (std::size_t index = 0; index < study.sources.size(); ++index) {
        const Source& source = study.sources[index];
        const auto isWanted = [&](const Sweep& sweep) {
            return folds[index][&sweep - source.sweeps.data()] != leftOut;
        };
        std::ranges::move(evidenceOfRuns(source, isWanted), std::back_inserter(evidence));
    }
    return fitFactors(evidence, &Constant::byRuns);
}

Validation crossValidate(const Study& study, const Folds& folds)
{
    Validation validation{fitsOfFolds(study, folds)};
    std::vector<std::vector<std::vector<double>>> weights;
    std::ranges::transform(study.sources, std::back_inserter(weights), weightsOf);
    std::vector<std::vector<Miss>> missesOfFolds(validation.fits.size());
    visitHeldOut(study, folds, validation.fits, [&](std::size_t source, std::size_t index, const Sweep& sweep) {
        std::ranges::move(missesOf(sweep, weights[source][index]),
                          std::back_inserter(missesOfFolds[folds[source][index]]));
    });
    const auto errorsWithout = [&](std::optional<std::size_t> leftOut) {
        std::vector<Miss> misses;
        for (std::size_t fold = 0; fold < missesOfFolds.size(); ++fold) {
            if (fold != leftOut) {
                misses.insert(misses.end(), missesOfFolds[fold].begin(), missesOfFolds[fold].end());
            }
        }
        return fitErrors(misses);
    };
    for (std::size_t fold = 0; fold < validation.fits.size(); ++fold) {
        validation.fits[fold].shared.merge(errorsWithout(fold));
    }
    validation.errors = errorsWithout(std::nullopt);
    return validation;
}

void printAccuracy(const Study& study, const Folds& folds, std::span<const Fit> fits)
{
    std::vector<std::pair<Accuracy, ReplayScore>> results(study.sources.size() + 1);
    visitHeldOut(study, folds, fits, [&](std::size_t source, std::size_t, const Sweep& sweep) {
        CostModel model(sweep.inputs);
        for (const MeasuredRun& run : sweep.runs) {
            const Estimate estimate = model.estimate(run.strategy);
            results[source].first.add(sweep, run, estimate);
            results.back().first.add(sweep, run, estimate);
        }
        if (std::ranges::count_if(sweep.runs, isTimed) >= ReplayScore::kLeastCompleted) {
            const Replay replay = replaySweep(sweep, model);
            results[source].second.add(sweep, replay);
            results.back().second.add(sweep, replay);
        }
    });
    for (std::size_t index = 0; index < results.size(); ++index) {
        fmt::print("{}\n", index < study.sources.size() ? study.sources[index].name : "all");
        for (const std::string& summary : {results[index].first.summary(), results[index].second.summary()}) {
            fmt::print("{}", summary.empty() ? "" : "  " + summary + "\n");
        }
    }
}

} // namespace shardtune::fit
