#include "engine/store/cluster_runs.h"

#include "engine/config/json.h"
#include "engine/launch/facts.h"
#include "engine/launch/hardware.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace shardtune {
namespace {

/// Where a run ran.
struct RunSite {
    int run = 0;
    std::string job;
    bool isImported = false;
    std::string fingerprint;
    std::vector<std::string> hosts;
};

/// Reads no trial and no config, so it is quick however many runs there are.
std::vector<RunSite> sitesWithSameGpu(Database& database, const Equipment& equipment, const RunChoice& choice)
{
    constexpr int kMostListed = 2000;
    // By the text of a run's facts: their fingerprint without NCCL's version, or nothing for another kind of GPU.
    std::map<std::string, std::string> fingerprints;
    std::vector<RunSite> sites;
    database.forEachRow(
        "SELECT id, job_fingerprint, origin, environment, hosts FROM runs WHERE id < ? AND config_file != '' "
        "AND algorithm NOT IN ('gbs', 'dp_estimation') AND EXISTS (SELECT 1 FROM trials WHERE run = id "
        "AND status = 'ok' AND step_time_s > 0 AND drift = 0) ORDER BY config_file = ? DESC, id DESC LIMIT ?",
        {choice.before, choice.configFile.string(), kMostListed}, [&](const Row& row) {
            const auto [known, isNew] = fingerprints.try_emplace(row.get<std::string>("environment"));
            if (isNew) {
                const auto facts = Json::parse(known->first).get<Environment>();
                known->second = isSameGpu(gpuNameIn(facts), equipment) ? fingerprintOf(machineFactsOf(facts)) : "";
            }
            if (!known->second.empty()) {
                sites.push_back({row.get<int>("id"), row.get<std::string>("job_fingerprint"),
                                 !row.get<std::string>("origin").empty(), known->second,
                                 Json::parse(row.get<std::string>("hosts")).get<std::vector<std::string>>()});
            }
        });
    return sites;
}

/// As with benchmarks, runs on other hosts count only where these hosts have none: cloud nodes get new names each time.
void keepSameCluster(std::vector<RunSite>& sites, Equipment equipment)
{
    const auto isOnTheseHosts = [&](const RunSite& site) { return isOfSameCluster(site.hosts, equipment); };
    if (!equipment.fingerprint.empty()) {
        std::erase_if(sites, [&](const RunSite& site) { return site.fingerprint != equipment.fingerprint; });
    }
    auto anchor = std::ranges::find_if(sites, isOnTheseHosts);
    if (anchor == sites.end()) {
        anchor = std::ranges::find(sites, false, &RunSite::isImported);
        if (anchor == sites.end()) {
            sites.clear();
            return;
        }
        equipment.hosts = anchor->hosts;
    }
    const RunSite first = *anchor;
    std::erase_if(sites, [&](const RunSite& site) {
        return site.run != first.run && (site.fingerprint != first.fingerprint || !isOnTheseHosts(site));
    });
}

} // namespace

std::vector<int> latestRunsOn(Database& database, const Equipment& equipment, const RunChoice& choice)
{
    constexpr std::size_t kMostRuns = 16;
    constexpr int kMostRunsOfAJob = 3;
    std::vector<RunSite> sites = sitesWithSameGpu(database, equipment, choice);
    keepSameCluster(sites, equipment);
    std::map<std::string, int> runsOfJob;
    std::vector<int> runs;
    for (const RunSite& site : sites) {
        const bool isWanted = choice.withoutJob.empty() || site.job != choice.withoutJob;
        if (isWanted && runs.size() < kMostRuns && ++runsOfJob[site.job] <= kMostRunsOfAJob) {
            runs.push_back(site.run);
        }
    }
    return runs;
}

} // namespace shardtune
