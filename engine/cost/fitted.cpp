#include "engine/cost/fitted.h"

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/config/presets.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace shardtune {

extern const char* const kKernelFitJson;
extern const char* const kRunFitJson;

namespace {

Factors factorsIn(const Json& object)
{
    Factors factors;
    for (const auto& [name, factor] : object.items()) {
        if (!factor.is_number() || !(factor.get<double>() > 0) || !std::isfinite(factor.get<double>())) {
            throw InputError(concat(printable(name), " is not a number above 0"));
        }
        factors[std::string(constantNamed(name).name)] = factor.get<double>();
    }
    return factors;
}

const Json& sectionOf(const Json& fit, const char* name)
{
    if (!fit.is_object() || !fit.contains(name) || !fit[name].is_object()) {
        throw InputError(concat("it has no object \"", name, "\""));
    }
    return fit[name];
}

std::vector<std::string> lineageIn(const Presets& presets, const std::string& name)
{
    const auto preset = presets.find(name);
    std::vector<std::string> lineage;
    if (preset && presets[*preset].contains("like")) {
        lineage = lineageIn(presets, presets[*preset]["like"].get<std::string>());
    }
    lineage.push_back(name);
    return lineage;
}

/// The origins of all constants, as the presets and the fits are applied one after another.
class OriginFinder {
public:
    OriginFinder()
    {
        for (const Constant& constant : allConstants()) {
            m_origins.push_back({constant.usual});
        }
    }

    void applyFit(const Fit& fit, bool Origin::* mark, const std::vector<std::string>& gpus,
                  const std::vector<std::string>& frameworks)
    {
        multiply(fit.shared, mark, "");
        for (const auto& [owners, names] : {std::pair(&fit.gpus, &gpus), std::pair(&fit.frameworks, &frameworks)}) {
            for (const std::string& name : *names) {
                if (owners->contains(name)) {
                    multiply(owners->at(name), mark, name);
                }
            }
        }
    }

    void applyFactorsOf(const Presets& presets, const std::string& name)
    {
        for (const auto& [constant, factor] : entryOf(presets, name, "factors").items()) {
            at(constant).value *= factor.get<double>();
            at(constant).adjustedBy.push_back(name);
        }
    }

    void keepInRanges()
    {
        for (const Constant& constant : allConstants()) {
            at(constant.name).value = std::clamp(at(constant.name).value, constant.least, constant.most);
        }
    }

    void applyValuesOf(const Presets& presets, const std::string& name)
    {
        for (const auto& [constant, value] : entryOf(presets, name, "cost").items()) {
            at(constant) = {value.get<double>(), name};
        }
    }

    std::vector<Origin> take() { return std::move(m_origins); }

private:
    static const Json& entryOf(const Presets& presets, const std::string& name, const char* key)
    {
        static const Json none = Json::object();
        const auto preset = presets.find(name);
        return preset && presets[*preset].contains(key) ? presets[*preset][key] : none;
    }

    Origin& at(std::string_view name) { return m_origins[&constantNamed(name) - allConstants().data()]; }

    void multiply(const Factors& factors, bool Origin::* mark, const std::string& owner)
    {
        for (const auto& [name, factor] : factors) {
            Origin& origin = at(name);
            origin.value *= factor;
            origin.*mark = true;
            if (!owner.empty() && std::ranges::count(origin.deviating, owner) == 0) {
                origin.deviating.push_back(owner);
            }
        }
    }

    std::vector<Origin> m_origins;
};

} // namespace

Fit parseFit(std::string_view text, const std::string& file)
{
    const Json document = parseJson(text, file);
    try {
        Fit fit{factorsIn(sectionOf(document, "shared"))};
        for (const auto& [name, factors] : sectionOf(document, "gpus").items()) {
            fit.gpus[name] = factorsIn(factors);
        }
        for (const auto& [name, factors] : sectionOf(document, "frameworks").items()) {
            fit.frameworks[name] = factorsIn(factors);
        }
        return fit;
    } catch (const InputError& error) {
        throw InputError(concat(file, " is no file of shardtune-fit: ", error.what()));
    }
}

const Fit& kernelFit()
{
    static const Fit fit = parseFit(kKernelFitJson, "fitted_kernels.json");
    return fit;
}

const Fit& runFit()
{
    static const Fit fit = parseFit(kRunFitJson, "fitted.json");
    return fit;
}

std::vector<std::string> lineageOfGpu(const std::string& family)
{
    return lineageIn(gpuPresets(), family);
}

std::vector<std::string> lineageOfFramework(const std::string& framework)
{
    return lineageIn(frameworkPresets(), framework);
}

std::vector<Origin> originsOf(const std::string& gpuFamily, const std::string& framework, const Fit& runs,
                              const Fit& kernels)
{
    const std::vector<std::string> gpus = lineageOfGpu(gpuFamily);
    const std::vector<std::string> frameworks = lineageOfFramework(framework);
    OriginFinder finder;
    finder.applyFit(kernels, &Origin::isFittedToKernels, gpus, frameworks);
    finder.applyFit(runs, &Origin::isFittedToRuns, gpus, frameworks);
    for (const std::string& gpu : gpus) {
        finder.applyFactorsOf(gpuPresets(), gpu);
    }
    finder.keepInRanges();
    for (const std::string& gpu : gpus) {
        finder.applyValuesOf(gpuPresets(), gpu);
    }
    for (const std::string& name : frameworks) {
        finder.applyValuesOf(frameworkPresets(), name);
    }
    return finder.take();
}

Constants constantsOf(const std::vector<Origin>& origins)
{
    Constants constants{};
    for (std::size_t index = 0; index < origins.size(); ++index) {
        constants.*allConstants()[index].member = origins[index].value;
    }
    return constants;
}

} // namespace shardtune
