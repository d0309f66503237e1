#include "engine/config/gpu_presets.h"

#include "engine/config/json.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace shardtune {

extern const char* const kGpuPresetsJson;

namespace {

const Json& gpuPresets()
{
    static const Json presets = parseJson(kGpuPresetsJson, "gpus.json");
    return presets;
}

std::optional<double> figure(const Json& preset, const char* key)
{
    return preset.contains(key) ? std::optional(preset[key].get<double>()) : std::nullopt;
}

} // namespace

std::vector<std::string> gpuPresetNames()
{
    std::vector<std::string> names;
    for (const auto& preset : gpuPresets().items()) {
        names.push_back(preset.key());
    }
    return names;
}

std::optional<Gpu> findGpuPreset(std::string_view name)
{
    const auto isWanted = [wanted = lowerCase(trimmed(name))](const std::string& known) {
        return lowerCase(known) == wanted;
    };
    for (const auto& [presetName, preset] : gpuPresets().items()) {
        if (isWanted(presetName) ||
            std::ranges::any_of(preset.value("aliases", std::vector<std::string>()), isWanted)) {
            return Gpu{.name = presetName,
                       .isCpu = preset.value("cpu", false),
                       .memoryGib = figure(preset, "memory_gib"),
                       .tflops = figure(preset, "tflops"),
                       .linkGbPerSecond = figure(preset, "link_gb_s")};
        }
    }
    return std::nullopt;
}

bool driverNameMatches(std::string_view presetName, std::string_view driverName)
{
    const Json preset = gpuPresets().value(std::string(presetName), Json::object());
    return std::ranges::all_of(preset.value("reports", std::vector<std::string>()),
                               [&](const std::string& word) { return contains(driverName, word); });
}

std::optional<double> nominalLinkRateOf(std::string_view driverName)
{
    // Cards in these forms may or may not be bridged, and the presets' rates are not theirs.
    if (contains(driverName, "NVL") || contains(driverName, "GH200") || contains(lowerCase(driverName), "pcie")) {
        return std::nullopt;
    }
    for (const auto& [name, preset] : gpuPresets().items()) {
        if (preset.contains("reports") && driverNameMatches(name, driverName)) {
            return figure(preset, "link_gb_s");
        }
    }
    return std::nullopt;
}

} // namespace shardtune
