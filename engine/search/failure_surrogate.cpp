#include "engine/search/failure_surrogate.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace shardtune {
namespace {

// Prior odds of each cause.
constexpr double kOddsOfTheJob = 0.15;
constexpr double kOddsOfASetting = 0.03;
constexpr double kOddsOfBadLuck = 0.15;
/// Factors on a suspect's odds: for each failure with it after the first, and for each trial that ran with it.
constexpr double kEvidenceOfAFailure = 6;
constexpr double kEvidenceOfARun = 0.02;
constexpr double kLeastChanceToRun = 0.01;

} // namespace

void FailureSurrogate::learn(const Strategy& strategy, bool failed)
{
    if (failed && m_failed.empty()) {
        m_searched = dimensionsVariedIn(m_candidates);
    }
    (failed ? m_failed : m_ran).push_back(strategy);
    if (failed) {
        for (const Suspect& suspect : suspectsIn(strategy, m_searched)) {
            if (std::ranges::none_of(m_suspects, [&](const Suspect& known) { return known == suspect; })) {
                m_suspects.push_back({suspect});
            }
        }
    }
    shareBlame();
}

void FailureSurrogate::shareBlame()
{
    // Counting further trials changes nothing, and would overflow the powers below.
    constexpr std::ptrdiff_t kMostCounted = 20;
    std::vector<double> odds;
    for (Accused& suspect : m_suspects) {
        const auto timesIn = [&](const std::vector<Strategy>& trials) {
            return static_cast<double>(std::min(
                kMostCounted, std::ranges::count_if(trials, [&](const Strategy& s) { return suspect.isPartOf(s); })));
        };
        odds.push_back((suspect.isTheJob() ? kOddsOfTheJob : kOddsOfASetting) *
                       std::pow(kEvidenceOfAFailure, timesIn(m_failed) - 1) *
                       std::pow(kEvidenceOfARun, timesIn(m_ran)));
        suspect.blame = 0;
    }
    for (const Strategy& failure : m_failed) {
        double total = kOddsOfBadLuck;
        for (std::size_t index = 0; index < odds.size(); ++index) {
            total += m_suspects[index].isPartOf(failure) ? odds[index] : 0;
        }
        for (std::size_t index = 0; index < odds.size(); ++index) {
            if (Accused& suspect = m_suspects[index]; suspect.isPartOf(failure)) {
                suspect.blame = std::max(suspect.blame, odds[index] / total);
            }
        }
    }
}

double FailureSurrogate::chanceToRun(const Strategy& strategy) const
{
    double chance = 1;
    for (const Accused& suspect : m_suspects) {
        chance -= suspect.blame > 1e-4 && suspect.isPartOf(strategy) ? suspect.blame : 0;
    }
    return std::max(chance, kLeastChanceToRun);
}

} // namespace shardtune
