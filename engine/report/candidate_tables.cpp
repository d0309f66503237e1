#include "engine/report/candidate_tables.h"

#include "engine/plan/strategy_text.h"

namespace shardtune {

ColumnOf<Strategy> strategyColumn()
{
    return {{"strategy", "strategy"}, [](const Strategy& strategy) { return describe(strategy); }, {"Strategy"}};
}

ColumnOf<Strategy> settingColumn(const StrategyColumn& setting)
{
    const bool isCount = setting.dimension != nullptr && setting.dimension->kind == DimensionKind::Count;
    const bool isLayout = setting.dimension != nullptr && setting.dimension->kind == DimensionKind::Layout;
    const auto asSum = +[](const std::string& layout) { return shortTextOf(parseLayout(layout).value()); };
    return {{.name = setting.key,
             .heading = setting.term,
             .isNamedByUser = setting.dimension == nullptr,
             .shorten = isLayout ? asSum : nullptr,
             .needsSeveral = setting.dimension == &dimensionOf(DimensionId::Stage) ? "sharding_degree" : ""},
            [setting](const Strategy& strategy) { return setting.valueIn(strategy); },
            {setting.term, isCount, setting.label}};
}

ColumnSet<Strategy> settingColumns(std::span<const Strategy> strategies)
{
    ColumnSet<Strategy> columns;
    std::ranges::transform(columnsFor(strategies), std::back_inserter(columns), settingColumn);
    return columns;
}

ColumnSet<RuleTally> ruleColumns()
{
    return {{{"rule", "rule"}, &RuleTally::name, {"Rule"}},
            {{"removed", "removed"}, &RuleTally::removed, {"Removed", true}},
            {{"reason", "because"}, &RuleTally::reason, {"Because"}}};
}

Table removedTable(const Config& config)
{
    struct Removed {
        Strategy strategy;
        std::string rule;
        std::string reason;
    };
    std::vector<Removed> rows;
    buildSpace(config, [&](const Strategy& strategy, const RuleTally& rule) {
        rows.push_back({strategy, rule.name, rule.reason});
    });
    const ColumnSet<Removed> causes = {{{"rule", "rule"}, &Removed::rule}, {{"reason"}, &Removed::reason}};
    return tableOf(settingColumnsOf<Removed>(rows) + causes, rows);
}

ColumnSet<Upcoming> queueColumns()
{
    return {{{"reason", "because"}, &Upcoming::reason, {"Why", false, "Each result may change what comes next"}},
            {{"strategy"}, [](const Upcoming& next) { return encodeStrategy(next.strategy); }}};
}

ColumnSet<Skip> skipColumns()
{
    return {{{"rule", "rule"}, &Skip::rule, {"Rule"}},
            {{"because_of_trial"}, &Skip::becauseOfTrial},
            {{"reason", "because"}, &Skip::reason, {"Because"}}};
}

Table queueTable(std::span<const Upcoming> queue)
{
    return tableOf(settingColumnsOf(queue) + queueColumns(), queue);
}

Table skipTable(std::span<const Skip> skips)
{
    return tableOf(settingColumnsOf(skips) + skipColumns(), skips);
}

} // namespace shardtune
