#include "engine/config/range.h"

#include "engine/base/text.h"
#include "engine/config/field.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace shardtune {
namespace {

std::string acceptedForms(const Dimension& dimension)
{
    return fmt::format(R"("auto", {}, a list of those{})", dimension.acceptedValue(),
                       dimension.kind == DimensionKind::Count ? R"(, or {"min": a, "max": b})" : "");
}

std::optional<int> readCode(const Field& field, const Dimension& dimension)
{
    if (dimension.kind == DimensionKind::Switch) {
        return field.asBoolean() ? std::optional<int>(*field.asBoolean()) : dimension.codeOf(field.json().dump());
    }
    if (dimension.kind != DimensionKind::Count) {
        return field.json().is_string() ? dimension.codeOf(*field.text()) : std::nullopt;
    }
    if (dimension.id == DimensionId::RecomputeLayers && field.isText("all")) {
        return kUnset;
    }
    const int count = field.asInteger().value_or(0);
    return dimension.takesCount(count) ? std::optional(count) : std::nullopt;
}

Range readInterval(const Field& field, const Dimension& dimension)
{
    if (dimension.kind != DimensionKind::Count || !field["min"].isSet() || !field["max"].isSet()) {
        field.expected(acceptedForms(dimension));
    }
    field.warnOfKeysOtherThan({"min", "max"});
    Range range{.form = Range::Form::Interval, .min = *field["min"].count(), .max = *field["max"].count()};
    if (range.min > range.max) {
        field.expected(R"(a "min" that is not above "max")");
    }
    return range;
}

Range readList(const Field& field, const Dimension& dimension)
{
    Range range{.form = Range::Form::List};
    for (const Field& item : field.items()) {
        if (const auto code = readCode(item, dimension)) {
            if (std::ranges::count(range.codes, *code) == 0) {
                range.codes.push_back(*code);
            }
        } else if (dimension.id == DimensionId::Stage && field.json().is_array() && item.asInteger()) {
            // Paddle drops these silently, and configs written for it list stage 0.
            item.warn(fmt::format("is {} and is ignored; expected {}", *item.asInteger(), dimension.acceptedValue()));
        } else {
            field.expected(acceptedForms(dimension));
        }
    }
    if (range.codes.empty()) {
        field.expected(acceptedForms(dimension));
    }
    return range;
}

} // namespace

Range readRange(const Field& field, const Dimension& dimension)
{
    const bool leftToScript = dimension.kind != DimensionKind::Count && field.json() == Json::array();
    if (!field.isSet() || leftToScript) {
        return {};
    }
    if (field.isText("auto")) {
        return {.form = Range::Form::Auto};
    }
    return field.json().is_object() ? readInterval(field, dimension) : readList(field, dimension);
}

} // namespace shardtune
