#include "engine/runtime/self_test.h"

#include "engine/core/text.h"
#include "engine/core/units.h"
#include "engine/runtime/collective_check.h"
#include "engine/runtime/trainer.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace shardtune {
namespace {

bool reportCheck(std::ostream& out, bool passed, const std::string& what)
{
    out << (passed ? "ok    " : "FAIL  ") << what << '\n';
    return passed;
}

bool checkTraining(Backend& backend, const ReferenceCase& reference, DataType type, std::ostream& out)
{
    // Wide enough for the TF32 that a GPU's tensor cores use for fp32.
    const double tolerance = type == DataType::BFloat16 ? 1e-2 : 2e-3;
    TrainingPlan plan{reference.job, static_cast<int>(reference.losses.size())};
    plan.job.options.dtype = type;
    double worst = 0;
    train(plan, 0, backend, [&](const StepReport& step) {
        const double error = std::abs(*step.loss / reference.losses.at(step.step - 1) - 1);
        worst = std::isnan(error) ? std::numeric_limits<double>::infinity() : std::max(worst, error);
    });
    return reportCheck(out, worst <= tolerance,
                       concat(kBlockKindNames[plan.job.model.block], " in ", kDataTypeNames[type], ": losses within ",
                              formatFigure(100 * worst), "% of the reference"));
}

} // namespace

std::vector<ReferenceCase> referenceCases()
{
    const Strategy inTwoHalves{.microBatch = 2};
    const ProgramOptions quick{.learningRate = 4e-3};
    const ModelShape gpt{.block = BlockKind::Gpt,
                         .layers = 2,
                         .hidden = 48,
                         .intermediate = 96,
                         .heads = 4,
                         .keyValueHeads = 4,
                         .vocabulary = 101,
                         .sequence = 40,
                         .tiedHead = true};
    const ModelShape llama{.block = BlockKind::Llama,
                           .layers = 2,
                           .hidden = 48,
                           .intermediate = 80,
                           .heads = 4,
                           .keyValueHeads = 2,
                           .vocabulary = 101,
                           .sequence = 40};
    return {
        {{gpt, 4, inTwoHalves, quick}, {4.5972517, 4.5216932, 4.3902063, 4.2979096, 4.1956626}},
        {{llama, 4, inTwoHalves, quick}, {4.6283201, 4.4872879, 4.3487467, 4.2749840, 4.1719833}},
    };
}

bool runSelfTest(Backend& backend, const WorkerPlace& place, std::ostream& out)
{
    out << backend.device().name() << ", " << backend.library() << '\n';
    bool passed = true;
    for (const ReferenceCase& reference : referenceCases()) {
        for (const DataType type : {DataType::Float32, DataType::BFloat16, DataType::Float16}) {
            passed = checkTraining(backend, reference, type, out) && passed;
        }
    }

    std::vector<int> everyone(place.ranks);
    std::iota(everyone.begin(), everyone.end(), 0);
    CollectiveBuffers buffers(backend.device(), std::int64_t{1} << 20U);
    const std::unique_ptr<Communicator> communicator = backend.connect("self_test", everyone);
    std::int64_t wrong = 0;
    for (const Collective collective : kGroupCollectives) {
        for (const DataType type : {DataType::Float32, DataType::BFloat16, DataType::Float16}) {
            for (const bool inPlace : {false, true}) {
                wrong += buffers.countWrong(*communicator, {collective, type, 37, inPlace, place.rank, place.ranks});
            }
        }
    }
    return reportCheck(
               out, wrong == 0,
               concat("collectives on ", counted(place.ranks, "rank"), ": ", counted(wrong, "wrong element"))) &&
           passed;
}

} // namespace shardtune
