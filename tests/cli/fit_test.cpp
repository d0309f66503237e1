#include "engine/base/files.h"
#include "engine/cost/fitted.h"
#include "tests/support/workbench.h"

#include <QCoreApplication>

namespace shardtune::test {

/// shardtune-fit on made-up runs, whose times the cost model gives under known factors.
class FitTest : public QObject {
    Q_OBJECT

    /// Writes NAME.csv, with the step times of GPUs that sustain this share of the usual rate, times `factor`.
    static std::string tableAt(const Workbench& bench, const std::string& name, double share, double factor = 1)
    {
        const std::string header =
            "sweep,gpu,num_gpus,num_layers,hidden_size,num_attention_heads,vocab_size,seq_length,"
            "global_batch_size,dp_degree,mp_degree,micro_batch_size";
        Strings rows;
        for (const int hidden : {2048, 4096}) {
            for (const int tp : {1, 2, 4}) {
                rows.push_back(concat(hidden, ",A100,8,8,", hidden, ",32,32000,4096,256,", 8 / tp, ',', tp, ",4"));
            }
        }
        const Json predicted =
            bench.rows({"predict", bench.write("layouts.csv", header + '\n' + join(rows, "\n")), "--constants",
                        bench.write("truth.json", concat(R"({"shared": {"sustained_rate": )", share,
                                                         R"(}, "gpus": {}, "frameworks": {}})"))});
        for (std::size_t row = 0; row < rows.size(); ++row) {
            rows[row] += concat(',', factor * predicted[row]["predicted_step_time_s"].get<double>());
        }
        return bench.write(name + ".csv", header + ",step_time_s\n" + join(rows, "\n"));
    }

    static std::string fit(const Strings& arguments)
    {
        QProcess process;
        QStringList words;
        std::ranges::transform(arguments, std::back_inserter(words), QString::fromStdString);
        process.setProcessChannelMode(QProcess::MergedChannels);
        process.start(QCoreApplication::applicationDirPath() + "/shardtune-fit", words);
        process.waitForFinished(-1);
        return process.readAll().toStdString();
    }

    /// The first row's predicted over its measured step time.
    static double ratioUnder(const Workbench& bench, const std::string& table, const std::filesystem::path& fitFile)
    {
        const Json row = bench.rows({"predict", table, "--constants", fitFile})[0];
        const Json& measured = row["step_time_s"];
        return row["predicted_step_time_s"].get<double>() /
               (measured.is_string() ? std::stod(measured.get<std::string>()) : measured.get<double>());
    }

private slots:
    void aFitFindsWhatSourcesShareAndAFoldHasNotSeenItsOwn()
    {
        const Workbench bench;
        const std::string one = tableAt(bench, "one", 0.8);
        const std::string other = tableAt(bench, "other", 0.8);
        const std::string slow = tableAt(bench, "slow", 0.5);
        const auto file = bench.folder() / "fit.json";
        const std::string report = fit({one, other, slow, "--write", file, "--write-folds", bench.folder() / "folds"});
        VERIFY_CONTAINS(report, "peculiar to slow on A100, and dropped");
        VERIFY_CONTAINS(report, "on a bound of its range: ");
        QVERIFY(parseFit(readTextFile(file), "fit.json").gpus.contains("A100"));
        QVERIFY(std::abs(ratioUnder(bench, one, bench.folder() / "folds/slow.json") - 1) < 0.03);
        QVERIFY(ratioUnder(bench, slow, bench.folder() / "folds/slow.json") < 0.72);
        QVERIFY(ratioUnder(bench, slow, file) > ratioUnder(bench, slow, bench.folder() / "folds/slow.json"));
        VERIFY_CONTAINS(fit({one, "--write", file}), "--force");
    }

    void aConstantOnItsBoundIsReported()
    {
        const Workbench bench;
        Strings tables;
        for (const char* name : {"a", "b", "c", "d"}) {
            tables.push_back(tableAt(bench, name, 1.4, 0.8));
        }
        VERIFY_CONTAINS(fit(tables), "sustained_rate for a on A100");
    }
};

SHARDTUNE_TEST(FitTest)

} // namespace shardtune::test

#include "fit_test.moc"
