#include "engine/history/shareable.h"

#include "engine/trial/secrets.h"

#include <nlohmann/json.hpp>

namespace shardtune {

RunHistory withoutSecrets(RunHistory history)
{
    RunRecord& run = history.run;
    Json config = Json::parse(run.config, nullptr, false);
    if (!config.is_object()) {
        config = Json::object();
    }
    const Secrets secrets(config, run.environment);
    run.config = compactJson(secrets.hiddenInConfig(config));
    const auto hide = [&](std::string& text) { text = secrets.hiddenIn(std::move(text)); };
    hide(run.endReason);
    hide(run.note);
    for (auto& [name, value] : run.environment) {
        hide(value);
    }
    for (TrialRecord& trial : history.trials) {
        hide(trial.commandLine);
        hide(trial.result.verdict.cause);
        hide(trial.result.verdict.evidence);
    }
    return history;
}

} // namespace shardtune
