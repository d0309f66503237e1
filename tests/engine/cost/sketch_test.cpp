#include "engine/cost/sketch.h"
#include "tests/support/helpers.h"
#include "tests/support/settings.h"

namespace shardtune::test {

class SketchTest : public QObject {
    Q_OBJECT

    /// All that may depend on the micro batch, and a little of what must not.
    static std::vector<double> figuresOf(const Sketch& sketch)
    {
        std::vector<double> figures = {sketch.boundaryBytes, sketch.scoreBytes, sketch.logitBytes,
                                       sketch.updateTraffic};
        for (const LayerSketch& layer : sketch.layers) {
            figures.insert(figures.end(), {layer.weights.total(), layer.readInBackward.total()});
            for (const PassSketch* pass : {&layer.forward, &layer.backward}) {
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
    void aSketcherGivesWhatTheParallelizerDoesForEachMicroBatch()
    {
        std::mt19937 random(11);
        for (int draw = 0; draw < 200; ++draw) {
            Job job = drawCase(random, draw % 2 == 0 ? "builtin" : "megatron-lm").job();
            job.options.quantize = draw % 3 == 0;
            job.options.masterGradients = draw % 5 != 0;
            job.options.fuseLinear = draw % 7 != 0;
            const Sketcher sketcher(job);
            for (const int microBatch : {1, 3, 64}) {
                job.strategy.microBatch = microBatch;
                QVERIFY(figuresOf(sketcher.sketchFor(microBatch)) == figuresOf(sketchOf(job)));
            }
        }
    }
};

SHARDTUNE_TEST(SketchTest)

} // namespace shardtune::test

#include "sketch_test.moc"
