#include "engine/trial/preset_scripts.h"

#include "engine/config/document.h"
#include "engine/config/framework/preset.h"
#include "engine/trial/script/job_scripts.h"

#include <algorithm>

namespace shardtune {

void letPresetSeeScripts(Config& config)
{
    if (!config.launch.preset || config.launch.command.empty()) {
        return;
    }
    const JobScripts scripts = readJobScripts(config, {});
    const auto training = std::ranges::find_if(scripts.invocations, &Invocation::getsAddedArguments);
    if (training == scripts.invocations.end() || training->script.empty()) {
        return;
    }
    FrameworkPreset preset = *config.launch.preset;
    preset.wordsInScripts.clear();
    for (std::string word : training->words) {
        // The value of `--flag=value`, or the whole word.
        const std::size_t start = word.starts_with('-') ? std::min(word.find('='), word.size() - 1) + 1 : 0;
        const std::filesystem::path value = word.substr(start);
        if (word == kAddedArguments || word.find(kUnknownText) != std::string::npos) {
            word.erase(start);
        } else if (formatOf(value) || value.extension() == ".toml") {
            // The script may have changed its folder.
            word.replace(start, std::string::npos, (training->folder / value).string());
        }
        preset.wordsInScripts.push_back(word);
    }
    config.launch.preset = std::make_shared<const FrameworkPreset>(std::move(preset));
}

} // namespace shardtune
