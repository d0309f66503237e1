#include "engine/runtime/allocator.h"
#include "engine/runtime/cpu/cpu_device.h"
#include "tests/support/helpers.h"

#include <bit>

namespace shardtune::test {

class KernelsTest : public QObject {
    Q_OBJECT

private slots:
    void halfPrecisionRoundsAsTheStandardSays()
    {
        for (std::uint32_t bits = 0; bits < 0x7C00; ++bits) {
            const auto stored = static_cast<std::uint16_t>(bits);
            const float value = kernels::fromFloat16(stored);
            QVERIFY(value == static_cast<float>(std::bit_cast<qfloat16>(stored)));
            QCOMPARE(kernels::toFloat16(-value), stored | 0x8000);
            // Halfway to the next value goes to whichever is even.
            const float next = bits < 0x7BFF ? kernels::fromFloat16(stored + 1) : 65536;
            QCOMPARE(kernels::toFloat16((value + next) / 2), bits + bits % 2);
        }
        QVERIFY(std::isnan(kernels::fromFloat16(kernels::toFloat16(NAN))));
        QCOMPARE(kernels::fromBFloat16(kernels::toBFloat16(257)), 256.0F);
        QCOMPARE(kernels::fromBFloat16(kernels::toBFloat16(259)), 260.0F);
    }

    void theExponentialIsAccurate()
    {
        for (int hundredths = -8000; hundredths <= 8000; hundredths += 7) {
            const float x = static_cast<float>(hundredths) / 100;
            QVERIFY(std::abs(kernels::exponential(x) / std::exp(static_cast<double>(x)) - 1) < 4e-7);
        }
        QVERIFY(std::isnan(kernels::exponential(NAN)));
    }

    void quantisationKeeps255LevelsOfEachRow()
    {
        std::vector<float> values = {127, -3.4F, 0.6F, 2.54F, 0.013F, -1};
        CpuDevice(1).run({kernels::Quantize{{values.data()}, {values.data()}, 3}, 2, true});
        const std::vector<float> expected = {127, -3, 1, 2.54F, 0.02F, -1};
        for (std::size_t index = 0; index < values.size(); ++index) {
            QCOMPARE(values[index], expected[index]);
        }
    }

    void theLossScaleFollowsPaddlesRule()
    {
        std::array<float, ControlCellCount> control{};
        control[LossScale] = 32768;
        const auto step = [&](float squares) {
            CpuDevice(1).run({kernels::PlanUpdate{&squares, control.data(), 1, true}, 1, true});
        };
        step(INFINITY);
        QCOMPARE(control[SkipUpdate], 1.0F);
        QCOMPARE(control[LossScale], 32768.0F);
        step(NAN);
        QCOMPARE(control[LossScale], 32768 * 0.8F);
        for (int good = 0; good < 999; ++good) {
            step(1);
        }
        QCOMPARE(control[LossScale], 32768 * 0.8F);
        step(1);
        QCOMPARE(control[LossScale], 32768 * 1.6F);
        QCOMPARE(control[UpdatesDone], 1000.0F);
    }

    void theAllocatorCountsAndHoldsItsLimit()
    {
        CpuDevice device(1);
        Allocator allocator(device, 1000);
        const Buffer kept = allocator.allocate(300, "a");
        allocator.allocate(700, "b");
        allocator.allocate(700, "in the place of b");
        QCOMPARE(allocator.peakBytes(), 1000);
        VERIFY_CONTAINS(errorOf([&] { allocator.allocate(701, "logits"); }), "out of memory: logits needs");
    }
};

SHARDTUNE_TEST(KernelsTest)

} // namespace shardtune::test

#include "kernels_test.moc"
