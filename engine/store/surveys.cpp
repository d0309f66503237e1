#include "engine/store/surveys.h"

#include "engine/config/gpu_presets.h"
#include "engine/core/units.h"
#include "engine/store/benchmarks.h"

#include <algorithm>
#include <set>

namespace shardtune {
namespace {

bool isSameGpu(const std::string& reported, const Equipment& equipment)
{
    const auto preset = gpuReportedAs(reported);
    const auto own =
        findGpuPreset(equipment.gpuName) ? findGpuPreset(equipment.gpuName) : gpuReportedAs(equipment.gpuName);
    return reported == equipment.gpuName || (preset && own && preset->name == own->name);
}

} // namespace

void storeProbe(Database& database, const Equipment& equipment, const Probe& probe)
{
    database.insert("probes", {{"fingerprint", equipment.fingerprint},
                               {"gpu", equipment.gpuName},
                               {"ranks", equipment.ranksPerNode},
                               {"measured_at", unixSeconds()},
                               {"figures", probeLine(probe)}});
}

std::optional<Probe> latestProbe(Database& database, const Equipment& equipment)
{
    std::optional<Probe> latest;
    database.forEachRow(
        "SELECT * FROM probes WHERE ranks = ? ORDER BY id", {equipment.ranksPerNode}, [&](const Row& row) {
            if (equipment.fingerprint.empty() ? isSameGpu(row.get<std::string>("gpu"), equipment)
                                              : row.get<std::string>("fingerprint") == equipment.fingerprint) {
                latest = parseProbeLine(row.get<std::string>("figures"));
            }
        });
    return latest;
}

std::vector<LinkFit> latestLinkFits(Database& database, const Equipment& equipment)
{
    std::vector<BenchmarkRecord> benchmarks = listBenchmarks(database);
    std::erase_if(benchmarks, [&](const BenchmarkRecord& benchmark) {
        const auto gpu = benchmark.environment.find("gpu");
        const bool goesByGpu = benchmark.isImported || equipment.fingerprint.empty();
        const bool applies = goesByGpu ? gpu != benchmark.environment.end() && isSameGpu(gpu->second, equipment)
                                       : benchmark.fingerprint == equipment.fingerprint;
        return !applies || benchmark.state != RunState::Finished || benchmark.kind != BenchmarkKind::Collectives;
    });
    std::ranges::sort(benchmarks, {},
                      [](const BenchmarkRecord& benchmark) { return std::pair(benchmark.isImported, -benchmark.id); });

    std::vector<LinkFit> fits;
    std::set<std::tuple<std::string, int, int>> curves;
    for (const BenchmarkRecord& benchmark : benchmarks) {
        for (LinkFit& fit : loadLinkFits(database, benchmark.id)) {
            // A curve of small messages alone shows latency, and says nothing of the bandwidth that training needs.
            const bool showsBandwidth = fit.model.knots().back().bytes >= kBytesPerMib;
            if (fit.settings.empty() && showsBandwidth && curves.emplace(fit.collective, fit.ranks, fit.nodes).second) {
                fits.push_back(std::move(fit));
            }
        }
    }
    return fits;
}

} // namespace shardtune
