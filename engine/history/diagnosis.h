#pragma once

#include "engine/history/pairing.h"
#include "engine/network/link_map.h"
#include "engine/network/link_model.h"

// What a change in speed between a run and its repetition points to.
namespace shardtune {

enum class Culprit { NoChange, OneNode, Communication, Compute, CannotTell };
inline constexpr auto kCulpritNames =
    enumNames<Culprit>("no_change", "one_node", "communication", "compute", "cannot_tell");

/// What was measured of the cluster at one time. Each part is empty where it was not.
struct ClusterState {
    std::vector<LinkFit> fits;
    LinkMap links;
    /// Under load, by rank.
    std::map<int, double> clocksMhz;
};

struct ChangeEvidence {
    RunPairing pairing;
    ClusterState before;
    ClusterState after;
    /// For each pair, the gain that the change of the link fits alone would bring. Empty if there is no price.
    std::vector<double> repricedGains;
    /// Why a benchmark is missing, as a clause.
    std::string networkGap;
    /// The scripts and files of the job that are no longer the same.
    std::vector<std::string> changedInputs;
    /// Each as "driver 550 to 570".
    std::vector<std::string> changedFacts;
    int nodes = 1;
    int ranksPerNode = 1;
    /// Of the repetition, by node. Empty where its trials did not all have the same.
    std::vector<std::string> hosts;
};

struct Diagnosis {
    Culprit culprit = Culprit::CannotTell;
    /// The answer in a sentence, and then what it rests on. It names no run by number, so it holds in any database.
    std::string text;
};

Diagnosis diagnose(const ChangeEvidence& evidence);

/// The change over the strategies that moved. Nothing if none did, or they moved in both directions.
std::optional<double> gainToExplain(const RunPairing& pairing);

} // namespace shardtune
