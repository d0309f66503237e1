#include "engine/config/json.h"

#include <nlohmann/json.hpp>

namespace shardtune {

std::string compactJson(const Json& value)
{
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string indentedJson(const Json& value)
{
    return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json toJson(const Value& value)
{
    return std::visit(
        []<typename Type>(const Type& held) -> Json {
            if constexpr (std::is_same_v<Type, std::monostate>) {
                return nullptr;
            } else {
                return held;
            }
        },
        value);
}

std::string scalarText(const Json& value)
{
    if (value.is_string()) {
        return value.get<std::string>();
    }
    if (value.is_boolean()) {
        return valueText(value.get<bool>());
    }
    return value.is_null() ? "None" : compactJson(value);
}

} // namespace shardtune
