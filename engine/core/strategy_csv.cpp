#include "engine/core/strategy_csv.h"

#include "engine/core/dimension.h"
#include "engine/core/text.h"

#include <algorithm>

namespace shardtune {
namespace {

/// Far beyond any cluster, and low enough that no product of degrees overflows.
constexpr double kMostRanks = 1 << 24;

std::optional<int> codeIn(const CsvTable& table, const CsvRecord& record, const Dimension& dimension)
{
    const auto text = table.text(record, dimension.key);
    if (!text || lowerCase(*text) == "none") {
        return std::nullopt;
    }
    if (dimension.kind == DimensionKind::Switch) {
        return table.boolean(record, dimension.key).value_or(false) ? 1 : 0;
    }
    const auto code =
        dimension.kind == DimensionKind::Count ? table.integer(record, dimension.key, 1) : dimension.codeOf(*text);
    if (!code || (dimension.base == BaseValues::Fixed && std::ranges::count(dimension.fixedCodes, *code) == 0)) {
        std::vector<std::string> accepted;
        for (const int each : dimension.fixedCodes) {
            accepted.push_back(valueText(dimension.valueOf(each)));
        }
        table.expected(record, dimension.key, "one of " + join(accepted, ", "));
    }
    return code;
}

} // namespace

Strategy strategyIn(const CsvTable& table, const CsvRecord& record)
{
    Strategy strategy;
    double ranks = 1;
    for (const Dimension& dimension : dimensions()) {
        if (const auto code = codeIn(table, record, dimension)) {
            dimension.set(strategy, *code);
            ranks *= dimension.base == BaseValues::GpuDivisors && dimension.id != DimensionId::Ep ? *code : 1;
        }
    }
    if (ranks > kMostRanks) {
        table.fail(record, "its degrees multiply to more GPUs than any cluster has");
    }
    return strategy;
}

} // namespace shardtune
