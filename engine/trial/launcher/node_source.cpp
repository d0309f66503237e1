#include "engine/trial/launcher/node_source.h"

#include "engine/core/shell_words.h"
#include "engine/core/text.h"

namespace shardtune {

std::filesystem::path remoteProgramFolder(const LauncherSettings& launcher, const std::filesystem::path& cliProgram)
{
    return launcher.programFolder.empty() ? cliProgram.parent_path() : std::filesystem::path(launcher.programFolder);
}

std::vector<std::string> remoteSupervisorCommand(const LauncherSettings& launcher,
                                                 const std::filesystem::path& cliProgram)
{
    const std::vector<std::string> supervisor = {remoteProgramFolder(launcher, cliProgram) / cliProgram.filename(),
                                                 "supervise"};
    if (launcher.setupLines.empty()) {
        return supervisor;
    }
    // A login shell, since that is where `module` is defined. The lines must leave the supervisor's pipes alone.
    std::string script;
    for (const std::string& line : launcher.setupLines) {
        script += concat("eval ", shellQuoted(line), " </dev/null >&2 || { echo ", shellQuoted("setup failed: " + line),
                         " >&2; exit 1; }; ");
    }
    return {"bash", "-lc", script + "exec " + shellLine(supervisor)};
}

NodeRoute sshRouteTo(const SshHost& host, const LauncherSettings& launcher, const std::filesystem::path& cliProgram)
{
    // ssh keeps the first value that it is given for an option, so the user's go first.
    std::vector<std::string> words = {"ssh"};
    words.insert(words.end(), launcher.arguments.begin(), launcher.arguments.end());
    // It gives a silent node up a little later than the node gives up on it, so a retry finds the GPUs free.
    words.insert(words.end(),
                 {"-T", "-o", "BatchMode=yes", "-o", concat("ConnectTimeout=", launcher.silenceSeconds), "-o",
                  concat("ServerAliveInterval=", launcher.silenceSeconds / 3 + 1), "-o", "ServerAliveCountMax=4", "--",
                  host.name, "exec " + shellLine(remoteSupervisorCommand(launcher, cliProgram))});
    return {words, host.name, host.address};
}

} // namespace shardtune
