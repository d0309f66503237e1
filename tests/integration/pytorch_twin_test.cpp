#include "engine/runtime/self_test.h"
#include "tests/support/helpers.h"
#include "tests/support/lone_rank.h"
#include "tests/support/twin.h"

namespace shardtune::test {

class PyTorchTwinTest : public QObject {
    Q_OBJECT

    static Json twinOf(LoneRank& rank, int steps)
    {
        Json weights;
        for (const Parameter& parameter : rank.program.parameters) {
            weights[rank.program[parameter.weight].name] = rank.executor.read(parameter.weight);
        }
        return askPyTorch("compare", rank.program, steps, {{"weights", weights}});
    }

    /// Each gradient's distance from PyTorch's, relative to its length.
    static void compareFirstStep(LoneRank& rank, const Json& twin, double tolerance)
    {
        QVERIFY(std::abs(rank.lossOfStep(0) / twin["losses"][0].get<double>() - 1) < 1e-5);
        for (const Parameter& parameter : rank.program.parameters) {
            const std::string& name = rank.program[parameter.weight].name;
            const std::vector<float> own = rank.executor.read(parameter.gradient);
            const auto expected = twin["gradients"][name].get<std::vector<double>>();
            double distance = 0;
            double length = 0;
            for (std::size_t index = 0; index < own.size(); ++index) {
                distance = std::hypot(distance, own[index] - expected.at(index));
                length = std::hypot(length, expected[index]);
            }
            QVERIFY2(distance < tolerance * length, concat(name, " is off by ", distance / length).c_str());
        }
    }

private slots:
    void lossesAndGradientsAgreeAndSoDoTheSelfTestsReferences()
    {
        for (const ReferenceCase& reference : referenceCases()) {
            LoneRank rank(reference.job);
            const Json twin = twinOf(rank, static_cast<int>(reference.losses.size()));

            compareFirstStep(rank, twin, 1e-5);
            for (int step = 0; step < std::ssize(reference.losses); ++step) {
                const double expected = twin["losses"][step];
                QVERIFY(step == 0 || std::abs(rank.lossOfStep(step) / expected - 1) < 1e-5);
                QVERIFY2(std::abs(reference.losses[step] / expected - 1) < 1e-6,
                         ("PyTorch gives " + compactJson(twin["losses"])).c_str());
            }
        }
    }

    void quantisationIsRoundingWithAStraightThroughGradient()
    {
        Job job = referenceCases().back().job;
        job.options.quantize = true;
        LoneRank rank(job);
        // A value at the edge between two levels may round the other way in fp32. Not rounding is off by over 1%.
        compareFirstStep(rank, twinOf(rank, 1), 3e-3);
    }
};

SHARDTUNE_TEST(PyTorchTwinTest)

} // namespace shardtune::test

#include "pytorch_twin_test.moc"
