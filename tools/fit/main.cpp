#include "engine/base/output_file.h"
#include "engine/base/text.h"
#include "tools/fit/fitted_file.h"
#include "tools/fit/kernel_evidence.h"
#include "tools/fit/validation.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

namespace shardtune::fit {
namespace {

struct Options {
    std::vector<std::string> tables;
    std::string kernels;
    std::string output;
    std::string foldsOutput;
    bool force = false;
    std::vector<std::string> untimedSuffixes;
    std::optional<LeftOut> leftOut;
    bool listsConstants = false;
};

void listConstants()
{
    for (const Constant& constant : allConstants()) {
        fmt::print("{:<24} {:>7g} in {:<14} {}\n", constant.name, constant.usual,
                   fmt::format("{:g}..{:g}", constant.least, constant.most), constant.meaning);
    }
}

void finish(const Outcome& outcome, const std::string& fittedTo, const Options& options)
{
    for (const auto& [cluster, factors] : outcome.clusters) {
        fmt::print("peculiar to {}, and dropped: {}\n", cluster, factorsText(factors, ", "));
    }
    fmt::print("on a bound of its range: {}\n",
               outcome.atBounds.empty() ? "no constant" : join(outcome.atBounds, "; "));
    if (!options.output.empty()) {
        writeOutputFile(options.output, fittedFileOf(outcome.fit, fittedTo), options.force);
    }
}

Study readStudy(const Options& options)
{
    Study study{.untimedSuffixes = options.untimedSuffixes};
    Warnings warnings;
    for (const std::string& file : options.tables) {
        study.sources.push_back(readSource(file, options.untimedSuffixes, Fit(), warnings));
    }
    for (const std::string& warning : warnings) {
        std::cerr << "warning: " << warning << '\n';
    }
    std::erase_if(study.sources, [](const Source& source) { return source.sweeps.empty(); });
    if (study.sources.empty()) {
        throw InputError("there are no runs; name tables of measured runs");
    }
    return study;
}

void fitTables(const Options& options)
{
    const Study study = readStudy(options);
    const Folds folds = foldsOf(study, options.leftOut.value_or(LeftOut::Source));
    const Validation validation = crossValidate(study, folds);
    if (options.leftOut) {
        printAccuracy(study, folds, validation.fits);
    }
    std::vector<std::string> names;
    for (std::size_t index = 0; index < study.sources.size(); ++index) {
        const Source& source = study.sources[index];
        names.push_back(source.name);
        if (!options.foldsOutput.empty()) {
            writeOutputFile(std::filesystem::path(options.foldsOutput) / (source.name + ".json"),
                            fittedFileOf(validation.fits[folds[index][0]], "the runs without " + source.authors),
                            options.force);
        }
    }
    if (options.leftOut && options.output.empty()) {
        return;
    }
    Outcome outcome = fitRuns(study, folds, std::nullopt);
    outcome.fit.shared.insert(validation.errors.begin(), validation.errors.end());
    if (!options.leftOut) {
        printAccuracy(study, folds, std::vector(validation.fits.size(), outcome.fit));
    }
    finish(outcome, "the runs of " + join(names, ", "), options);
}

void run(const Options& options)
{
    if (!options.output.empty()) {
        checkOutputFile(options.output, options.force);
    }
    if (options.listsConstants) {
        listConstants();
    } else if (!options.kernels.empty()) {
        finish(fitFactors(evidenceOfKernels(options.kernels), &Constant::byKernels),
               "published timings of GEMMs, attention and collectives", options);
    } else {
        fitTables(options);
    }
}

} // namespace

} // namespace shardtune::fit

int main(int argc, char** argv)
try {
    using shardtune::fit::LeftOut;
    shardtune::fit::Options options;
    CLI::App app("Fits the cost model's constants to tables of measured runs, and reports how well it then predicts "
                 "and searches.",
                 "shardtune-fit");
    CLI::Option* tables = app.add_option("TABLE", options.tables, "As `shardtune-cli predict` reads them");
    app.add_option("--kernels", options.kernels, "Fit to this folder's timings of single kernels instead")
        ->excludes(tables);
    CLI::Option* write = app.add_option("--write", options.output,
                                        "Save the fit, as resources/presets/fitted.json or fitted_kernels.json");
    CLI::Option* writeFolds = app.add_option("--write-folds", options.foldsOutput,
                                             "Save in this folder, for each table, a fit that has not seen its source");
    app.add_flag("--force", options.force, "Replace those files if they exist");
    app.add_option("--untimed", options.untimedSuffixes, "Ignore the times of sweeps whose names end so")
        ->allow_extra_args(false);
    const auto addValidation = [&](const char* name, LeftOut leftOut, const char* help) {
        return app.add_flag_callback(name, [&options, leftOut] { options.leftOut = leftOut; }, help);
    };
    CLI::Option* bySource =
        addValidation("--without-sources", LeftOut::Source, "Judge each source by a fit that has not seen it");
    CLI::Option* byModel = addValidation("--without-models", LeftOut::Model, "The same for each model")
                               ->excludes(write, writeFolds, bySource);
    addValidation("--without-frameworks", LeftOut::Framework, "The same for each framework")
        ->excludes(write, writeFolds, bySource, byModel);
    app.add_flag("--constants", options.listsConstants, "List the constants with usual value, range and meaning");
    CLI11_PARSE(app, argc, argv);
    shardtune::fit::run(options);
} catch (const std::exception& error) {
    return shardtune::reportFailure(error);
}
