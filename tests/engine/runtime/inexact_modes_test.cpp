#include "tests/support/helpers.h"
#include "tests/support/jobs.h"
#include "tests/support/lone_rank.h"

namespace shardtune::test {

class InexactModesTest : public QObject {
    Q_OBJECT

    static constexpr int kSteps = 4;
    static constexpr int kReplicas = 2;

    /// One rank with one replica's share of the batch. Its step s * kReplicas + r reads replica r's text of step s.
    static Job oneReplica() { return jobWith(kSmallGpt, "mbs4", "num_layers=2 global_batch_size=4"); }

    static void compareLosses(const std::string& mode, const std::vector<double>& expected)
    {
        const auto exact = trainRanks(jobWith(kSmallGpt, "mbs8", "num_layers=2"), kSteps, makeCpuBackend).back();
        QVERIFY(std::abs(*exact.back().loss / expected.back() - 1) > 1e-3);
        for (const char* layout : {"dp2 mbs4 ", "dp2 mp2 pp2 mbs2 rings2 "}) {
            const auto steps =
                trainRanks(jobWith(kSmallGpt, layout + mode, "num_layers=2"), kSteps, makeCpuBackend).back();
            for (int step = 0; step < kSteps; ++step) {
                QVERIFY2(std::abs(*steps[step].loss / expected[step] - 1) < 1e-4,
                         concat(layout, *steps[step].loss, " against ", expected[step]).c_str());
            }
        }
    }

    template <typename Visitor>
    static void forEachWeight(const LoneRank::Weights& shape, Visitor visit)
    {
        for (std::size_t tensor = 0; tensor < shape.size(); ++tensor) {
            for (std::size_t element = 0; element < shape[tensor].size(); ++element) {
                visit(tensor, element);
            }
        }
    }

private slots:
    void localSgdAveragesTheWeightsOfIndependentTrainers()
    {
        LoneRank first(oneReplica());
        LoneRank second(oneReplica());
        std::vector<double> losses;
        for (int step = 0; step < kSteps; ++step) {
            losses.push_back((first.lossOfStep(kReplicas * step) + second.lossOfStep(kReplicas * step + 1)) / 2);
            LoneRank::Weights mean = first.read();
            const LoneRank::Weights other = second.read();
            forEachWeight(mean, [&](std::size_t t, std::size_t e) { mean[t][e] = (mean[t][e] + other[t][e]) / 2; });
            first.write(mean);
            second.write(mean);
        }
        compareLosses("sync=local_sgd", losses);
    }

    void allGatherMakesOneUpdateForEachRanksGradient()
    {
        LoneRank oracle(oneReplica());
        LoneRank::Weights weights = oracle.read();
        std::map<std::pair<std::size_t, std::size_t>, std::pair<double, double>> moments;
        std::vector<double> losses(kSteps);
        for (int step = 0, updates = 0; step < kSteps; ++step) {
            std::vector<LoneRank::Weights> gradients;
            double squares = 0;
            for (int replica = 0; replica < kReplicas; ++replica) {
                oracle.write(weights);
                losses[step] += oracle.lossOfStep(kReplicas * step + replica) / kReplicas;
                gradients.push_back(oracle.read(&Parameter::gradient));
                forEachWeight(weights, [&](std::size_t t, std::size_t e) {
                    squares += std::pow(gradients.back()[t][e] / kReplicas, 2);
                });
            }
            for (const LoneRank::Weights& gradient : gradients) {
                ++updates;
                forEachWeight(weights, [&](std::size_t t, std::size_t e) {
                    const double clipped = gradient[t][e] / kReplicas * std::min(1.0, 1 / std::sqrt(squares));
                    auto& [mean, meanSquare] = moments[{t, e}];
                    mean = 0.9 * mean + 0.1 * clipped;
                    meanSquare = 0.95 * meanSquare + 0.05 * clipped * clipped;
                    const double change = mean / (1 - std::pow(0.9, updates)) /
                                          (std::sqrt(meanSquare / (1 - std::pow(0.95, updates))) + 1e-8);
                    weights[t][e] -= static_cast<float>(0.01 * (change + 0.01 * weights[t][e]));
                });
            }
        }
        compareLosses("sync=all_gather", losses);
    }

    void anOverflowSkipsTheUpdate()
    {
        LoneRank rank(jobWith(kSmallGpt, "mbs8", "dtype=fp16 num_layers=2"));
        QCOMPARE(rank.executor.read(rank.program.control)[LossScale], 32768.0F);
        rank.executor.write(rank.program.find("control.loss_scale"), std::vector{1e9F});
        const LoneRank::Weights before = rank.read();
        rank.lossOfStep(0);
        QVERIFY(rank.read() == before);
        rank.executor.write(rank.program.find("control.loss_scale"), std::vector{1024.0F});
        rank.lossOfStep(1);
        QVERIFY(rank.read() != before);
    }
};

SHARDTUNE_TEST(InexactModesTest)

} // namespace shardtune::test

#include "inexact_modes_test.moc"
