#include "tools/fit/fitted_file.h"

#include "engine/base/text.h"

#include <fmt/format.h>

namespace shardtune::fit {
namespace {

std::string objectOf(const Factors& factors, const std::string& indent)
{
    const std::string separator = ",\n  " + indent;
    return factors.empty() ? "{}" : concat("{\n  ", indent, factorsText(factors, separator.c_str()), '\n', indent, '}');
}

std::string sectionOf(const std::map<std::string, Factors>& owners)
{
    std::vector<std::string> objects;
    for (const auto& [owner, factors] : owners) {
        objects.push_back(concat("    \"", owner, "\": ", objectOf(factors, "    ")));
    }
    return objects.empty() ? "{}" : concat("{\n", join(objects, ",\n"), "\n  }");
}

} // namespace

std::string factorsText(const Factors& factors, const char* separator)
{
    std::vector<std::string> entries;
    for (const Constant& constant : allConstants()) {
        if (const auto factor = factors.find(constant.name); factor != factors.end()) {
            entries.push_back(fmt::format(R"("{}": {:.3g})", constant.name, factor->second));
        }
    }
    return join(entries, separator);
}

std::string fittedFileOf(const Fit& fit, const std::string& fittedTo)
{
    return fmt::format("// Factors on the usual values that `shardtune-fit --constants` lists. `shardtune-fit --write` "
                       "makes this file.\n// They are fitted to {}.\n"
                       "{{\n  \"shared\": {},\n  \"gpus\": {},\n  \"frameworks\": {}\n}}\n",
                       printable(fittedTo), objectOf(fit.shared, "  "), sectionOf(fit.gpus), sectionOf(fit.frameworks));
}

} // namespace shardtune::fit
