#include "engine/core/value.h"

#include "engine/core/text.h"

namespace shardtune {

std::string valueText(const Value& value, const std::string& unset)
{
    return std::visit(
        [&]<typename Type>(const Type& held) -> std::string {
            if constexpr (std::is_same_v<Type, std::monostate>) {
                return unset;
            } else if constexpr (std::is_same_v<Type, bool>) {
                return held ? "True" : "False";
            } else {
                return concat(held);
            }
        },
        value);
}

} // namespace shardtune
