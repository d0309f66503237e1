#include "app/cli/predictions.h"

#include "engine/base/output_file.h"
#include "engine/base/text.h"
#include "engine/cost/chrome_trace.h"
#include "engine/report/error_tables.h"
#include "engine/report/predicted_best.h"

#include <fmt/format.h>

#include <iostream>

namespace shardtune::cli {

void printLinkUse(const LinkUse& use, const CostInputs& inputs, Format format)
{
    const MeasuredLinks& links = inputs.machine.measuredLinks;
    if (inputs.machine.gpus > 1 && (format == Format::Table || !links.benchmarks.empty())) {
        std::cerr << join(describeLinkUse(use, links), "\n") << '\n';
    }
}

void printCorrection(const CostInputs& inputs)
{
    if (const std::string sentence = describeCorrection(inputs.correction); !sentence.empty()) {
        std::cerr << sentence << " --no-earlier-runs predicts without them.\n";
    }
    for (const std::string& doubt : doubtsAboutEarlierRuns(inputs.correction)) {
        std::cerr << doubt << '\n';
    }
}

void printPredictedBest(const RankedCandidates& ranked, std::optional<double> tokenBudget)
{
    if (!ranked.favourite) {
        return;
    }
    const PricedStrategy best = predictedBestOf(ranked);
    std::string text = concat("\nPredicted best, with 90% intervals: ", describe(best.strategy), '\n');
    for (const std::vector<Value>& line : figureList(best, tokenBudget).rows) {
        text += fmt::format("  {:<13}  {}\n", valueText(line.front()), valueText(line.back()));
    }
    if (const std::string reason = whyBestIsNotFastest(ranked); !reason.empty()) {
        text += concat("It is not the fastest row. ", reason, '\n');
    }
    std::cerr << text;
}

void warnOfGuesswork(const CostInputs& inputs, const std::string& source, Warnings& warnings)
{
    if (const std::string guesswork = guessworkOf(inputs); !guesswork.empty()) {
        warnings.push_back(concat(source, ": the predictions are less sure. ", guesswork));
    }
}

void saveTrace(CostModel& model, const Strategy& strategy, const std::string& file, bool force)
{
    const Estimate estimate = model.estimate(strategy);
    Timeline timeline = simulateStep(model.inputs(), strategy);
    timeline.stretch(estimate.correction);
    writeOutputFile(file, chromeTraceOf(timeline, describe(strategy)), force);
    std::cerr << fmt::format("The simulated step takes {}, and the estimate is {}. Saved {}{}\n",
                             secondsText(intervalOf(timeline.stepSeconds, estimate.timeError)).rounded(),
                             secondsText(intervalOf(estimate.stepSeconds, estimate.timeError)).whole(), file,
                             timeline.isShortened ? ", with single operations only for the first passes" : "");
}

} // namespace shardtune::cli
