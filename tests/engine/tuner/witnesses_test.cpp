#include "engine/config/read_config.h"
#include "engine/cost/cost_model.h"
#include "engine/launch/hardware.h"
#include "engine/store/run_writer.h"
#include "engine/store/schema.h"
#include "engine/tuner/calibration.h"
#include "tests/support/helpers.h"

namespace shardtune::test {

class WitnessesTest : public QObject {
    Q_OBJECT

    using Runs = std::vector<int>;
    using Change = std::function<void(RunRecord&, std::vector<TrialRecord>&)>;

    /// A database of made-up runs of a small model on a node of H100s.
    struct Site {
        Scratch scratch;
        Database database = openDatabase(scratch.folder() / "results.db");

        static Json documentWith(const std::string& patch)
        {
            return patched("{'gpu': 'H100', 'gpus_per_node': 8, 'dp_degree': 'auto', 'micro_batch_size': [1, 2], "
                           "'command': ['train.py', '{micro_batch_size}'], 'metric_cfg': {'name': 't', 'unit': "
                           "'s/step'}, 'model_cfg': {'preset': 'llama-3.2-1b', 'seq_length': 2048, "
                           "'global_batch_size': 64}}",
                           patch);
        }

        Config configWith(const std::string& patch = "") const
        {
            Warnings ignored;
            Config config = readConfig(documentWith(patch), scratch.folder() / "tune.json", ignored, {});
            config.workingFolder = scratch.folder();
            return config;
        }

        /// Two trials that are `ratio` times as slow as predicted.
        RunRecord store(const std::string& patch = "", double ratio = 1.2, const Change& change = {})
        {
            const Config config = configWith(patch);
            RunRecord run{.configFile = config.file,
                          .config = compactJson(documentWith(patch)),
                          .workingFolder = config.workingFolder,
                          .metric = *config.metric,
                          .nodes = config.cluster.nodes,
                          .gpusPerNode = 8,
                          .environment = {{"gpu", "NVIDIA H100 80GB HBM3"}, {"driver", "550"}},
                          .jobFingerprint = "job " + patch,
                          .hosts = {"gpu01"}};
            CostModel model(costInputsOf(config));
            std::vector<TrialRecord> trials;
            for (const int number : {1, 2}) {
                const Strategy strategy{.dp = run.gpus(), .microBatch = number};
                const double seconds = ratio * model.estimate(strategy).stepSeconds;
                trials.push_back({.number = number,
                                  .strategy = strategy,
                                  .result = {{TrialStatus::Ok}, MetricSummary{seconds, 0.0, 9, 1}, {seconds}}});
            }
            if (change) {
                change(run, trials);
            }
            run = createRun(database, run);
            RunWriter writer(database, run.id);
            for (const TrialRecord& trial : trials) {
                writer.startTrial(trial);
                writer.finishTrial(trial);
            }
            writer.endRun(RunState::Finished, "");
            return run;
        }

        Correction correctionFor(const std::string& patch = "") const
        {
            const Config config = configWith(patch);
            return costInputsOf(config, calibrationForPlan(config, database.file()).value()).correction;
        }
    };

private slots:
    void trialsArePredictedAnewAndRelatedToTheJob()
    {
        Site site;
        site.store();
        site.store("'nodes': 2");
        site.store("'model_cfg': {'seq_length': 1024}");
        site.store("'command': ['other.py']");
        const std::vector<Testimony> testimonies = site.correctionFor().testimonies;
        QCOMPARE(testimonies.size(), 4U);
        for (const Testimony& testimony : testimonies) {
            QCOMPARE(testimony.ratio, 1.2);
            QCOMPARE(testimony.strategies, 2);
            QCOMPARE(testimony.kinship, testimony.run <= 2 ? Kinship::Job : Kinship::Cluster);
        }
        QCOMPARE(site.correctionFor().tried.size(), 2U);
        QVERIFY(site.correctionFor().tried.at(0).isKnownToFit);
        QVERIFY(!site.correctionFor("'gpu': {'preset': 'H100', 'memory_gib': 40}").tried.at(0).isKnownToFit);
        QVERIFY(site.correctionFor("'search_algo': {'use_earlier_runs': false}") == Correction());
        QVERIFY(site.correctionFor("'gpu': 'A100'") == Correction());
    }

    void whatTheConfigStatesSinceIsNotCountedTwice()
    {
        Site site;
        site.store("", 2);
        QVERIFY(site.correctionFor("'gpu': {'preset': 'H100', 'tflops': 400}").testimonies.at(0).ratio < 1.5);
    }

    void unsoundTrialsDoNotCount()
    {
        using Trials = std::vector<TrialRecord>;
        const std::map<std::string, Change> faults = {
            {"unsettled", [](RunRecord&, Trials& t) { t[0].result.metric->drift = 0.2; }},
            {"few steps", [](RunRecord&, Trials& t) { t[0].result.metric->count = 2; }},
            {"cut short", [](RunRecord&, Trials& t) { t[0].result.verdict.status = TrialStatus::StoppedEarly; }},
            {"taken over", [](RunRecord&, Trials& t) { t[0].reason = concat(kTakenOver, "trial 1"); }},
            {"other size", [](RunRecord&, Trials& t) { t[0].strategy.dp = 4; }},
            {"ruled out",
             [](RunRecord&, Trials& t) {
                 t.push_back({.number = 3, .strategy = t[0].strategy, .result = {{TrialStatus::Nan}}});
             }},
        };
        for (const auto& [name, fault] : faults) {
            Site site;
            site.store("", 1.2, fault);
            QVERIFY2(site.correctionFor().testimonies.at(0).strategies == 1, name.c_str());
        }
    }

    void onlyRealJobsOnThisClusterCount()
    {
        using Trials = std::vector<TrialRecord>;
        const std::vector<Change> strangers = {
            [](RunRecord& run, Trials&) { run.algorithm = Algorithm::DpEstimation; },
            [](RunRecord& run, Trials&) { run.environment["gpu"] = "NVIDIA A100-SXM4-80GB"; },
            [](RunRecord& run, Trials&) { run.environment["driver"] = "470"; },
            [](RunRecord& run, Trials&) { run.hosts = {"elsewhere1"}; },
            [](RunRecord& run, Trials&) { run.configFile.clear(); },
            [](RunRecord& run, Trials&) {
                run.config = compactJson(Site::documentWith("'model_cfg': {'preset': 'x'}"));
            },
            [](RunRecord& run, Trials&) {
                run.config = compactJson(Site::documentWith("'metric_cfg': {'unit': null}"));
            },
            [](RunRecord& run, Trials&) { run.inputs["the model"] = "as its file was then"; },
        };
        Site site;
        for (std::size_t index = 0; index < strangers.size(); ++index) {
            site.store(concat("'name': 'n", index, '\''), 1.2, strangers[index]);
        }
        const int own = site.store().id;
        QCOMPARE(site.correctionFor().runs(), Runs{own});
    }

    void anImportCountsOnlyFromTheSameHosts()
    {
        Site site;
        const auto importFrom = [&](const std::string& host) {
            site.store("", 1.2, [&](RunRecord& run, std::vector<TrialRecord>&) {
                run.origin = "/theirs.json";
                run.hosts = {host};
            });
        };
        importFrom("theirs1");
        QCOMPARE(site.correctionFor().runs(), Runs());
        site.store();
        importFrom("gpu07");
        importFrom("theirs2");
        QCOMPARE(site.correctionFor().runs(), (Runs{2, 3}));
    }

    void aGuidedRunLeavesItsOwnJobToTheWarmStart()
    {
        Site site;
        site.store();
        site.store("'nodes': 2");
        const auto witnessesUnder = [&](const std::string& algorithm) {
            PreparedRun run;
            run.record = site.store("", 1, [](RunRecord&, std::vector<TrialRecord>& trials) { trials.clear(); });
            run.context.config = site.configWith(concat("'search_algo': {'name': '", algorithm, "'}"));
            run.hardware = Hardware{.facts = run.record.environment, .hosts = run.record.hosts};
            return costInputsOf(run.context.config, calibrationForRun(site.database, run)).correction.runs();
        };
        QCOMPARE(witnessesUnder("guided"), Runs{2});
        QCOMPARE(witnessesUnder("grid"), (Runs{1, 2}));
    }

    void aStoredRunIsNoWitnessOfItself()
    {
        Site site;
        site.store();
        const RunRecord second = site.store();
        site.store();
        const Config config = site.configWith();
        QCOMPARE(costInputsOf(config, calibrationOfStoredRun(site.database, second, config)).correction.runs(),
                 Runs{1});
    }

    void onlyTheLatestRunsOfAFewJobsAreRead()
    {
        Site site;
        for (int index = 0; index < 5; ++index) {
            site.store();
        }
        for (int index = 1; index <= 8; ++index) {
            site.store(concat("'model_cfg': {'seq_length': ", 128 * index, '}'));
        }
        QCOMPARE(site.correctionFor().runs(), (Runs{3, 4, 5, 9, 10, 11, 12, 13}));
    }
};

SHARDTUNE_TEST(WitnessesTest)

} // namespace shardtune::test

#include "witnesses_test.moc"
