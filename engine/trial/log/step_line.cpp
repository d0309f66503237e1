#include "engine/trial/log/step_line.h"

#include "engine/trial/log/line_labels.h"
#include "engine/trial/log/log_numbers.h"
#include "engine/trial/log/log_text.h"

#include <cmath>

namespace shardtune {
namespace {

constexpr auto kNowhere = std::string_view::npos;

/// The number after a name. Unlike a metric it may be NaN, infinite, or a switch.
std::optional<double> healthFigureAt(std::string_view after)
{
    if (isWordCharacter(charAt(after, 0))) {
        return std::nullopt;
    }
    after = afterAnyOf(after, " \t:=\"'");
    for (const std::string_view filler : {"is ", "became ", "tensor(", "[", "np.float64(", "np.float32("}) {
        after.remove_prefix(after.starts_with(filler) ? filler.size() : 0);
    }
    if (const auto number = scanNumber(after)) {
        return number->value;
    }
    after = afterAnyOf(after, "+-");
    const std::string_view word(after.begin(), std::ranges::find_if_not(after, isWordCharacter));
    return isAnyOf(word, "nan", "inf", "infinity") ? std::optional<double>(NAN) : std::nullopt;
}

/// Calls `visit` with the text before and after each place where the word stands, with or without a capital.
template <typename Visitor>
void forEachMention(std::string_view line, std::string_view word, Visitor visit)
{
    constexpr std::size_t kLabelLength = 60;
    for (auto at = findText(line, word.substr(1), 1); at != kNowhere; at = findText(line, word.substr(1), at + 1)) {
        if (lowerCase(line[at - 1]) == word.front()) {
            const std::size_t length = std::min(at - 1, kLabelLength);
            visit(line.substr(at - 1 - length, length), line.substr(at - 1 + word.size()));
        }
    }
}

/// The word that is joined to a name, as `aux` in `aux_loss` or `aux loss`. Empty if a number or a mark is between.
std::string_view prefixIn(std::string_view before)
{
    const std::string_view word = lastWordOf(before);
    return !word.empty() && before.data() + before.size() - (word.data() + word.size()) <= 1 ? word : "";
}

/// Returns where the first training loss stands.
std::size_t readLosses(std::string_view line, StepLine& step)
{
    std::size_t position = kNowhere;
    forEachMention(line, "loss", [&](std::string_view before, std::string_view after) {
        if (startsWithAnyOf(after, " scale", "_scale")) {
            step.lossScale = healthFigureAt(after.substr(std::string_view(" scale").size()));
            return;
        }
        after.remove_prefix(startsWithAnyOf(after, "/train", "_train") ? std::string_view("/train").size() : 0);
        const auto loss = healthFigureAt(after);
        const std::string_view prefix = prefixIn(before);
        if (!loss || labelsEvaluation(before) || isAnyOf(prefix, "best", "min", "lowest", "prev", "previous", "dev")) {
            return;
        }
        step.hasLossNotFinite = step.hasLossNotFinite || !std::isfinite(*loss);
        position = std::min<std::size_t>(position, before.data() + before.size() - line.data());
        // A router's losses depend on how the batch is cut.
        if (!step.loss && !isAnyOf(prefix, "aux", "z", "balancing", "balance", "router", "kl")) {
            step.loss = loss;
        }
    });
    return position;
}

std::optional<double> gradientNormIn(std::string_view line)
{
    std::optional<double> norm;
    forEachMention(line, "norm", [&](std::string_view before, std::string_view after) {
        const std::string_view prefix = prefixIn(before);
        if (!norm && isAnyOf(prefix, "grad", "gradient", "g") &&
            !isAnyOf(prefixIn(before.substr(0, prefix.data() - before.data())), "max", "clip")) {
            norm = healthFigureAt(after);
        }
    });
    return norm;
}

std::optional<double> switchOrCountAt(std::string_view after)
{
    const std::string_view value = afterAnyOf(after, " :=\"'");
    if (startsWithAnyOf(value, "true", "false")) {
        return startsWithWord(value, "true") ? 1 : 0;
    }
    const auto count = healthFigureAt(after);
    return count >= 0 ? count : std::nullopt;
}

void readSkipFigures(std::string_view line, StepLine& step)
{
    const auto readMark = [&](std::string_view, std::string_view after) {
        step.skipMark = step.skipMark ? step.skipMark : switchOrCountAt(after);
    };
    forEachMention(line, "skipped", [&](std::string_view before, std::string_view after) {
        if (constexpr std::string_view kMegatrons = " iterations"; after.starts_with(kMegatrons)) {
            step.skippedSinceLastLine = switchOrCountAt(after.substr(kMegatrons.size()));
        } else if (startsWithAnyOf(afterAnyOf(after, " _"), "step", "iter", "update")) {
            takeWord(after);
            readMark(before, after);
        } else {
            readMark(before, after);
        }
    });
    if (!step.skippedSinceLastLine) {
        forEachMention(line, "overflow", readMark);
        forEachMention(line, "found_inf", readMark);
    }
}

/// As DeepSpeed's "OVERFLOW! Rank 0 Skipping step" and Apex's "Gradient overflow. Skipping step".
bool announcesSkippedStep(std::string_view line)
{
    bool announces = false;
    forEachMention(line, "skipping", [&](std::string_view, std::string_view after) {
        announces =
            announces || startsWithAnyOf(after, " step", " this step", " optimizer", " the optimizer", " update");
    });
    return announces;
}

} // namespace

std::optional<StepLine> readStepLine(std::string_view line, const MetricReader& metric)
{
    StepLine step{.figures = metric.figuresIn(line), .announcesSkip = announcesSkippedStep(line)};
    const auto figure = step.figures.empty() ? metric.figureInOtherUnit(line) : step.figures.front();
    const std::size_t lossPosition = readLosses(line, step);
    step.gradientNorm = gradientNormIn(line);
    if (!figure && lossPosition == kNowhere && !step.gradientNorm) {
        return step.announcesSkip ? std::optional(step) : std::nullopt;
    }

    const std::size_t firstFigure = std::min(lossPosition, figure ? figure->position : kNowhere);
    const std::string_view heading = line.substr(0, firstFigure);
    // Whoever asks for `eval_samples_per_second` wants just that.
    const bool wantsEvaluation = figure && labelsEvaluation(metric.name());
    step.bar = progressBarIn(line, metric.name());
    if (!wantsEvaluation && (step.bar ? step.bar->purpose == ProgressBar::Purpose::Other : headsEvaluation(heading))) {
        return std::nullopt;
    }
    step.index = step.bar ? step.bar->done : stepNamedIn(line);
    if (figure) {
        step.value = metric.valueOf(*figure);
    }
    readSkipFigures(line, step);
    return step;
}

} // namespace shardtune
