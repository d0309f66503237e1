#include "engine/cost/profile.h"
#include "tests/support/cost_inputs.h"
#include "tests/support/helpers.h"

namespace shardtune::test {

class ProfileTest : public QObject {
    Q_OBJECT

    /// All that may depend on the micro batch, and a little of what must not.
    static std::vector<double> figuresOf(const ModelProfile& profile)
    {
        std::vector<double> figures = {profile.boundaryBytes, profile.logitBytes};
        for (const LayerProfile& layer : profile.layers) {
            figures.insert(figures.end(), {layer.weights.total(), layer.readInBackward.total(), layer.further.saved,
                                           layer.further.passing, layer.weightOperandBytes});
            for (const PassProfile* pass : {&layer.forward, &layer.backward}) {
                figures.insert(figures.end(), {pass->peakBytes, pass->leftBytes});
                for (const Work& work : pass->work) {
                    figures.insert(figures.end(),
                                   {static_cast<double>(work.kind), work.flops, work.bytes, work.extent});
                }
            }
        }
        return figures;
    }

private slots:
    void aProfilerGivesWhatTheParallelizerDoesForEachMicroBatch()
    {
        std::mt19937 random(11);
        for (int draw = 0; draw < 200; ++draw) {
            Job job = drawCase(random, draw % 2 == 0 ? "builtin" : "megatron-lm").job();
            job.options.quantize = draw % 3 == 0;
            job.options.masterGradients = draw % 5 != 0;
            job.options.fuseLinear = draw % 7 != 0;
            const Profiler profiler(job.model, job.options, layerPlanOf(job));
            for (const int microBatch : {1, 3, 64}) {
                job.strategy.microBatch = microBatch;
                QVERIFY(figuresOf(profiler.profileFor(microBatch)) ==
                        figuresOf(profileOf(job.model, job.options, layerPlanOf(job))));
            }
        }
    }
};

SHARDTUNE_TEST(ProfileTest)

} // namespace shardtune::test

#include "profile_test.moc"
