// shardtune-cli: declares the verbs and their arguments, and turns errors into exit statuses.

#include "app/cli/comm.h"
#include "app/cli/frameworks.h"
#include "app/cli/mirror.h"
#include "app/cli/paddle_arguments.h"
#include "app/cli/paddle_history.h"
#include "app/cli/verbs.h"
#include "engine/core/files.h"
#include "engine/core/version.h"
#include "engine/trial/node/supervisor.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <limits>

namespace shardtune::cli {
namespace {

/// Everything that the command line can set. The verbs' callbacks refer to it.
struct Arguments {
    CommonOptions common;
    /// As it was typed.
    std::vector<std::string> call;
    bool submit = false;
    ConfigOptions config;
    ExplainOptions explained;
    RunOptions tuning;
    ImportOptions imported;
    StrategyExportOptions exported;
    NewConfigRequest fresh;
    std::string outputFile;
    std::string framework;
    bool enhanced = false;
    bool listRemoved = false;
    bool listRules = false;
    int run = 0;
    std::optional<int> trial;
    std::string logFile;
    std::string tableFile;
    std::string metric;
    BenchOptions bench;
    std::string collective;
    int benchmark = 0;
    std::optional<int> against;
};

const CLI::Range kFromOne(1, std::numeric_limits<int>::max(), "");

void addCommonOptions(CLI::App& app, CommonOptions& common)
{
    static const std::map<std::string, Format> formats = {
        {"table", Format::Table}, {"csv", Format::Csv}, {"json", Format::Json}};
    app.add_option("--db", common.database, "The results database (default: ~/.local/share/shardtune/shardtune.db)")
        ->type_name("FILE")
        ->take_last();
    app.add_option_function<std::string>(
           "--format", [&](const std::string& name) { common.format = formats.at(name); }, "How results are printed")
        ->transform(CLI::IsMember(formats, CLI::ignore_case).description(""))
        ->type_name("table|csv|json");
}

CLI::App& addVerb(CLI::App& app, Arguments& arguments, const std::string& name, const std::string& summary,
                  std::function<void()> action)
{
    CLI::App& verb = *app.add_subcommand(name, summary)->callback(std::move(action));
    addCommonOptions(verb, arguments.common);
    return verb;
}

void addConfigOptions(CLI::App& verb, ConfigOptions& config)
{
    verb.add_option("CONFIG", config.file, "A tuner config in JSON or YAML")->required()->type_name("");
    verb.add_option("--nodes", config.overrides.nodes, "Replaces the config's nodes")->check(kFromOne)->type_name("N");
    verb.add_option("--gpus-per-node", config.overrides.gpusPerNode, "Replaces the config's gpus_per_node")
        ->check(kFromOne)
        ->type_name("N");
    verb.add_flag("--stdin", config.fromStandardInput, "Read the config's content from standard input");
}

void addRunNumber(CLI::App& verb, int& run)
{
    verb.add_option("RUN", run, "A run's number, as `runs` lists it")->required()->type_name("");
}

std::vector<std::string> withoutSubmit(std::vector<std::string> call)
{
    call.erase(std::ranges::find_if(call, [](const std::string& word) { return word.starts_with("--submit"); }));
    call.insert(call.begin(), programFolder() / "shardtune-cli");
    return call;
}

void addTuningVerbs(CLI::App& app, Arguments& a)
{
    CLI::App& planVerb =
        addVerb(app, a, "plan", "List a config's candidates in the order of the search. Runs nothing", [&] {
            const PlanListing left = a.listRules ? PlanListing::Rules : PlanListing::Removed;
            plan(a.config, a.listRules || a.listRemoved ? left : PlanListing::Candidates, a.common);
        });
    addConfigOptions(planVerb, a.config);
    CLI::Option* rules =
        planVerb.add_flag("--rules", a.listRules, "Instead, list how many strategies each rule removed");
    planVerb.add_flag("--removed", a.listRemoved, "Instead, list each removed strategy with its rule")->excludes(rules);

    CLI::App& runVerb = addVerb(app, a, "run", "Try strategies on a training job and print the winner", [&] {
        a.tuning.submitted = a.submit ? withoutSubmit(a.call) : std::vector<std::string>();
        run(a.config, a.tuning, a.common);
    });
    addConfigOptions(runVerb, a.config);
    runVerb
        .add_option("--workdir", a.tuning.workingFolder, "Where trials run and relative paths start (default: here)")
        ->type_name("DIR");
    CLI::Option* detach =
        runVerb.add_flag("--detach", a.tuning.detach, "Print the run's number and go on in the background");
    runVerb.add_flag("--submit", a.submit, "Submit the tuner itself to Slurm, and print the job's number")
        ->excludes(detach);
    runVerb
        .add_option("--resume-from", a.tuning.resumeFrom, "Take that run's results in place of launching them again")
        ->type_name("RUN");
    runVerb.footer("Words after -- replace the config's command:\n  shardtune-cli run tune.json -- python3 train.py "
                   "--tp {mp_degree}\n"
                   "Ctrl-C ends the running trial and prints the best so far.");

    CLI::App& rerunVerb = addVerb(app, a, "rerun", "Launch one trial of an earlier run again, as a new run",
                                  [&] { rerun(a.run, a.trial, a.common); });
    addRunNumber(rerunVerb, a.run);
    rerunVerb.add_option("--trial", a.trial, "Which trial (default: the winner)")->type_name("N");

    addRunNumber(
        addVerb(app, a, "stop", "Stop a run, and wait until its processes are gone", [&] { stopRun(a.run, a.common); }),
        a.run);
}

void addReadingVerbs(CLI::App& app, Arguments& a)
{
    addVerb(app, a, "runs", "List the stored runs", [&] { showRuns(a.common); });
    addRunNumber(
        addVerb(app, a, "trials", "List a run's trials with their results", [&] { showTrials(a.run, a.common); }),
        a.run);
    addRunNumber(addVerb(app, a, "skips", "List the candidates that a run passed over, and why",
                         [&] { showSkips(a.run, a.common); }),
                 a.run);

    CLI::App& logVerb = addVerb(app, a, "read-log", "Print, as JSON, the readings and the outcome in a training log",
                                [&] { readLog(a.logFile, a.metric, a.common); });
    logVerb.add_option("FILE", a.logFile, "The log")->required()->type_name("");
    logVerb.add_option("--metric", a.metric, "The text beside the figure, such as tokens_per_sec")->type_name("NAME");
}

void addInspectingVerbs(CLI::App& app, Arguments& a)
{
    CLI::App& verb =
        addVerb(app, a, "explain",
                "Print a strategy's predicted time and memory, one rank's program, and what each pass changed",
                [&] { explain(a.config, a.explained, a.common); });
    addConfigOptions(verb, a.config);
    verb.add_option("--strategy", a.explained.strategy,
                    "Such as \"mp2 pp2 mbs4 recompute=full\" (default: the first candidate)")
        ->type_name("TEXT");
    verb.add_option("--rank", a.explained.rank, "Whose program (default: 0)")->type_name("N");
    verb.add_option("--set", a.explained.settings,
                    "Sets a key of the config's parallelizer section, such as preset=megatron")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    verb.add_flag("--all", a.explained.everything, "List every layer, not only the first");

    verb.add_option("--trace", a.explained.traceFile, "Simulate a step, and save its timeline as a Chrome trace")
        ->type_name("FILE");
    addVerb(app, a, "doctor", "Report GPUs, driver, NCCL and launchers, and run the workers' self-tests",
            [&] { doctor(a.common); });
}

void addPredictingVerbs(CLI::App& app, Arguments& a)
{
    const auto withTable = [&](CLI::App& verb) {
        verb.add_option("TABLE", a.tableFile, "A CSV file with a row for each run; docs/search.md has the columns")
            ->required()
            ->type_name("");
    };
    withTable(addVerb(app, a, "predict",
                      "Predict step time and memory for a table of runs, and compare with what it measured",
                      [&] { predict(a.tableFile, a.common); }));
    withTable(addVerb(app, a, "replay", "Run the guided search on a table of measured runs",
                      [&] { replay(a.tableFile, a.common); }));
    addConfigOptions(addVerb(app, a, "calibrate",
                             "Measure the speed of a CPU or of a GPU that has no preset, for the predictions",
                             [&] { calibrateDevice(a.config, a.common); }),
                     a.config);
}

void addBenchOptions(CLI::App& verb, BenchOptions& bench)
{
    verb.add_option("CONFIG", bench.config.file, "Gives the cluster, env and model (default: this machine)")
        ->type_name("");
    verb.add_option("--ranks", bench.ranks, "Ranks on each node (default: the config's, or every GPU, or 2)")
        ->check(kFromOne)
        ->type_name("N");
    const auto addPlanOption = [&](const std::string& name, const char* type, const char* help) {
        std::string flag = "--" + name;
        std::ranges::replace(flag, '_', '-');
        verb.add_option_function<std::string>(
                flag, [&bench, name](const std::string& text) { bench.request.options.emplace_back(name, text); }, help)
            ->type_name(type);
    };
    addPlanOption("kind", "NAME", "collectives (default), traffic, links or gradient_sync");
    addPlanOption("collectives", "LIST",
                  "Of all_reduce, all_gather, reduce_scatter, broadcast, reduce, alltoall, sendrecv");
    addPlanOption("types", "LIST", "Of fp32 (default), bf16, fp16");
    addPlanOption("min_bytes", "SIZE", "The smallest message (default: 8, or on CPUs 256)");
    addPlanOption("max_bytes", "SIZE", "The largest (default: 1G, or on CPUs 4M)");
    addPlanOption("factor", "N", "From one size to the next (default: 2, or on CPUs 4)");
    addPlanOption("iterations", "N", "Timed calls for each figure (default: 20)");
    addPlanOption("rings", "LIST", "For gradient_sync (default: 1,2,4)");
    addPlanOption("buckets_mib", "LIST", "For gradient_sync (default: 1,5,25,100)");
    verb.add_option("--strategy", bench.request.strategy,
                    "For traffic and gradient_sync, such as \"mp2 pp2\" (default: data parallel)")
        ->type_name("TEXT");
    verb.add_option("--sweep", bench.request.sweeps,
                    "Also try each value of a variable. Repeat it for every combination")
        ->type_name("NAME=A,B")
        ->allow_extra_args(false);
    verb.add_option("--timeout", bench.request.timeoutSeconds, "How long a rank waits for another (default: 60)")
        ->check(CLI::Range(0.1, 1e6, ""))
        ->type_name("SECONDS");
    verb.add_flag("--cpu", bench.onCpu, "Use Gloo on CPU processes even where there are GPUs");
    verb.add_flag("--stdin", bench.config.fromStandardInput, "Read the config's content from standard input");
    verb.add_flag("--detach", bench.detach, "Print the benchmark's number and go on in the background");
}

void addNetworkVerbs(CLI::App& app, Arguments& a)
{
    CLI::App& comm =
        *app.add_subcommand("comm", "Measure the network, or import what nccl-tests measured")->require_subcommand(1);
    addBenchOptions(addVerb(comm, a, "bench", "Measure collectives with NCCL, or with Gloo where there is no GPU",
                            [&] { benchNetwork(a.bench, a.common); }),
                    a.bench);

    CLI::App& importVerb = addVerb(comm, a, "import", "Store and print the text or JSON output of nccl-tests",
                                   [&] { importBenchmark(a.logFile, a.collective, a.common); });
    importVerb.add_option("FILE", a.logFile, "The output")->required()->type_name("");
    importVerb.add_option("--collective", a.collective, "For output that does not name it, such as all_gather")
        ->type_name("NAME");

    addVerb(comm, a, "list", "List the stored benchmarks", [&] { showBenchmarks(a.common); });
    const auto withNumber = [&](CLI::App& verb) -> CLI::App& {
        verb.add_option("BENCHMARK", a.benchmark, "A benchmark's number, as `comm list` shows it")
            ->required()
            ->type_name("");
        return verb;
    };
    withNumber(
        addVerb(comm, a, "show", "Print a benchmark's rows", [&] { showBenchmark(a.benchmark, a.against, a.common); }))
        .add_option("--against", a.against, "Mark what is slower than in this earlier benchmark")
        ->type_name("N");
    withNumber(addVerb(comm, a, "fits", "Print the link models fitted to a benchmark",
                       [&] { showLinkFits(a.benchmark, a.common); }));
    withNumber(addVerb(comm, a, "stop", "Stop a benchmark, and wait until its processes are gone",
                       [&] { stopBenchmark(a.benchmark, a.common); }));
}

void addFrameworkVerbs(CLI::App& app, Arguments& a)
{
    CLI::App& init = addVerb(app, a, "init", "Write a config for a model, a cluster and a framework", [&] {
        a.fresh.command = a.config.overrides.command;
        initConfig(a.fresh, a.outputFile);
    });
    init.add_option("FILE", a.outputFile, "A new JSON or YAML file (default: standard output)")->type_name("");
    init.add_option("--model", a.fresh.model, "A preset such as llama-3-8b, or a Hugging Face config.json")
        ->required()
        ->type_name("NAME");
    init.add_option("--framework", a.fresh.framework, "One that `frameworks` lists, a preset's file, or builtin")
        ->required()
        ->type_name("NAME");
    init.add_option("--gpu", a.fresh.gpu, "Such as H100, or CPU (default: detected at each run)")->type_name("NAME");
    init.add_option("--nodes", a.fresh.nodes, "(default: 1)")->check(kFromOne)->type_name("N");
    init.add_option("--gpus-per-node", a.fresh.gpusPerNode, "(default: this machine's, or 8)")
        ->check(kFromOne)
        ->type_name("N");
    init.add_option("--seq-length", a.fresh.sequenceLength, "(default: 4096)")->check(kFromOne)->type_name("N");
    init.add_option("--global-batch", a.fresh.globalBatch, "In samples (default: 8 for each GPU)")
        ->check(kFromOne)
        ->type_name("N");
    init.footer("Words after -- are the training command.");

    addVerb(app, a, "frameworks", "List the framework presets, or print one to copy and change",
            [&] { showFrameworks(a.framework, a.common); })
        .add_option("NAME", a.framework, "The preset to print")
        ->type_name("");

    CLI::App& exports = *app.add_subcommand("export", "Write out a result for use elsewhere")->require_subcommand(1);
    CLI::App& verb = addVerb(exports, a, "strategy", "Print a strategy as a framework's flags or config",
                             [&] { exportStrategyVerb(a.exported, a.common); });
    verb.add_option("SOURCE", a.exported.source, "A run's number, or a config")->required()->type_name("");
    CLI::Option* trial =
        verb.add_option("--trial", a.exported.trial, "Which trial of the run (default: the winner)")->type_name("N");
    verb.add_option("--strategy", a.exported.strategy, "Such as \"mp2 sharding4 mbs1\"")
        ->type_name("TEXT")
        ->excludes(trial);
    verb.add_option("--framework", a.exported.framework, "A preset's name or file (default: the config's)")
        ->type_name("NAME");
    verb.add_option("--output", a.exported.folder, "Save the framework's file in this folder")->type_name("DIR");
}

void addPaddleVerbs(CLI::App& app, Arguments& a)
{
    CLI::App& paddle =
        *app.add_subcommand("paddle", "Exchange results with Paddle's auto tuner")->require_subcommand(1);
    CLI::App& exportVerb = addVerb(paddle, a, "export", "Print a run as Paddle's history CSV",
                                   [&] { exportPaddleHistory(a.run, a.enhanced, a.common); });
    addRunNumber(exportVerb, a.run);
    exportVerb.add_flag("--enhanced", a.enhanced, "Of dp_estimation: only the replicas, by what they predict");

    CLI::App& verb = addVerb(paddle, a, "import", "Store what Paddle's tuner measured as a run",
                             [&] { importPaddleHistory(a.tableFile, a.imported, a.common); });
    verb.add_option("PATH", a.tableFile, "A history CSV, or the folder that holds the trial folders")
        ->required()
        ->type_name("");
    verb.add_option("--metric", a.imported.metricName, "Its name in the logs (default: the CSV file's)")
        ->type_name("NAME");
    CLI::Option* maximize = verb.add_flag_callback(
        "--maximize", [&] { a.imported.maximize = true; }, "More of the metric is better, if its name does not tell");
    verb.add_flag_callback("--minimize", [&] { a.imported.maximize = false; }, "Less is better")->excludes(maximize);
    verb.add_option("--nodes", a.imported.nodes, "On how many nodes it ran (default: 1)")
        ->check(kFromOne)
        ->type_name("N");
}

/// Turns Paddle's argument list into that of `run`, and leaves any other alone.
void adoptPaddleCall(std::vector<std::string>& words, Arguments& arguments)
{
    if (const auto call = translatePaddleCall(words, arguments.common.warnings)) {
        words = call->words;
        arguments.config.overrides.hasPaddleDefaults = true;
        if (!call->devices.empty()) {
            setenv("CUDA_VISIBLE_DEVICES", call->devices.c_str(), 1);
        }
    }
}

int parseAndRun(std::vector<std::string> words, Arguments& arguments)
{
    CLI::App app("Finds the fastest way to split a model's training across GPUs.", "shardtune-cli");
    app.set_version_flag("--version", "shardtune " + std::string(version()));
    app.require_subcommand(0, 1);
    app.footer("In place of a verb, the arguments of paddle.distributed.launch are taken too:\n"
               "  shardtune-cli --devices 0,1 --auto_tuner_json tune.json train.py ARG...\n"
               "Results go to standard output, progress and warnings to standard error.\n"
               "Exit status: 0 success, 2 a wrong call or input, 1 any other failure.");
    addCommonOptions(app, arguments.common);
    addTuningVerbs(app, arguments);
    addReadingVerbs(app, arguments);
    addInspectingVerbs(app, arguments);
    addPredictingVerbs(app, arguments);
    addNetworkVerbs(app, arguments);
    addFrameworkVerbs(app, arguments);
    addPaddleVerbs(app, arguments);
    app.add_subcommand("supervise", "Started by the runner on each node of a trial")
        ->group("")
        ->callback(superviseNode);

    addVerb(app, arguments, "feed", "Started over ssh by a dashboard that follows this machine", [&] {
        feed(arguments.common);
    }).group("");
    addVerb(app, arguments, "mirror", "Started by a dashboard that follows another machine", [&] {
        mirror(arguments.config.overrides.command, arguments.common);
    }).group("");

    arguments.call = words;
    adoptPaddleCall(words, arguments);
    if (const auto dashes = std::ranges::find(words, "--"); dashes != words.end()) {
        arguments.config.overrides.command.assign(dashes + 1, words.end());
        words.erase(dashes, words.end());
    }
    try {
        std::ranges::reverse(words);
        app.parse(words);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }
    if (app.get_subcommands().empty()) {
        std::cerr << app.help();
        return 2;
    }
    if (!std::cout.flush()) {
        throw Error("cannot write to standard output");
    }
    return 0;
}

} // namespace
} // namespace shardtune::cli

int main(int argc, char** argv)
{
    using namespace shardtune;
    cli::Arguments arguments;
    try {
        const int status = cli::parseAndRun({argv + 1, argv + argc}, arguments);
        cli::printWarnings(arguments.common.warnings);
        return status;
    } catch (const std::exception& error) {
        cli::printWarnings(arguments.common.warnings);
        return reportFailure(error);
    }
}
