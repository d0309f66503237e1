#pragma once

#include "engine/core/cluster.h"

#include <string_view>
#include <vector>

// The presets of resources/presets/gpus.json.
namespace shardtune {

std::vector<std::string> gpuPresetNames();

/// By name or alias, in any letter case.
std::optional<Gpu> findGpuPreset(std::string_view name);

/// Whether the name that the driver reports, such as "NVIDIA H100 80GB HBM3", is a card of that preset.
/// True for a name that is no preset, since nothing is known about it.
bool driverNameMatches(std::string_view presetName, std::string_view driverName);

/// The rate of the links inside a node, in GB/s each way, if the driver's name for the card settles it.
std::optional<double> nominalLinkRateOf(std::string_view driverName);

} // namespace shardtune
