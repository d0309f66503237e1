#include "engine/config/read_launcher.h"

#include "engine/config/field.h"
#include "engine/core/files.h"
#include "engine/core/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace shardtune {
namespace {

std::vector<std::string> readTexts(const Field& list)
{
    std::vector<std::string> texts;
    for (const Field& item : list.items()) {
        if (!item.isSet()) {
            item.expected("text");
        }
        texts.push_back(*item.text());
    }
    return texts;
}

/// "NAME", as in any hostfile with further words such as `slots=8`, of which only `address=` counts.
void addHost(std::vector<SshHost>& hosts, std::string line, const Field& origin)
{
    std::ranges::replace(line, '\t', ' ');
    const std::vector<std::string> words = split(trimmed(line.substr(0, line.find('#'))), ' ');
    if (words.empty() || words.front().empty()) {
        return;
    }
    SshHost host{words.front()};
    if (host.name.starts_with('-') || host.name != printable(host.name)) {
        origin.fail(fmt::format("has \"{}\"; expected a host's name", printable(host.name)));
    }
    for (const std::string& word : words) {
        if (word.starts_with("address=")) {
            host.address = word.substr(word.find('=') + 1);
        }
    }
    // Some hostfiles repeat a host for each of its slots.
    if (std::ranges::count(hosts, host.name, &SshHost::name) == 0) {
        hosts.push_back(host);
    }
}

std::vector<SshHost> readHosts(const Field& section, const std::filesystem::path& folder)
{
    std::vector<SshHost> hosts;
    for (const std::string& line : readTexts(section["hosts"])) {
        addHost(hosts, line, section["hosts"]);
    }
    if (const Field file = section["hostfile"]; file.isSet()) {
        std::string text;
        try {
            text = readTextFile(folder / *file.text());
        } catch (const InputError& error) {
            file.fail(concat("cannot be used: ", error.what()));
        }
        std::ranges::replace(text, '\r', '\n');
        for (const std::string& line : split(text, '\n')) {
            addHost(hosts, line, file);
        }
    }
    if (hosts.empty()) {
        section["hosts"].expected("a list of hosts, or a hostfile that names some");
    }
    return hosts;
}

std::optional<Container> readContainer(const Field& section, LauncherKind launcher)
{
    if (!section.isSet()) {
        return std::nullopt;
    }
    section.warnOfKeysOtherThan({"runtime", "image", "mounts"});
    const auto runtime = section["runtime"].choice(kContainerRuntimeNames);
    if (!runtime || (runtime == ContainerRuntime::Pyxis && launcher != LauncherKind::Slurm)) {
        section["runtime"].expected("apptainer, or under Slurm pyxis");
    }
    if (section["image"].text().value_or("").empty()) {
        section["image"].expected("the container's image");
    }
    return Container{*runtime, *section["image"].text(), readTexts(section["mounts"])};
}

SlurmSettings readSlurm(const Field& section)
{
    constexpr std::array<std::string_view, 2> kAllocations = {"per_run", "per_trial"};

    return {.partition = section["partition"].text().value_or(""),
            .account = section["account"].text().value_or(""),
            .qos = section["qos"].text().value_or(""),
            .time = section["time"].text().value_or(""),
            .gres = section["gres"].text(),
            .cpusPerNode = section["cpus_per_node"].count(),
            .hasJobPerTrial = section["allocation"].choice(kAllocations) == 1};
}

} // namespace

LauncherSettings readLauncher(const Field& section, const std::filesystem::path& folder)
{
    LauncherSettings launcher;
    if (section.json().is_string()) {
        launcher.kind = *section.choice(kLauncherNames);
        if (launcher.kind == LauncherKind::Ssh) {
            section.expected(R"(an object such as {"name": "ssh", "hosts": ["node1", "node2"]})");
        }
        return launcher;
    }
    launcher.kind = section["name"].choice(kLauncherNames).value_or(launcher.kind);
    launcher.trialsAtOnce = section["trials_at_once"].count();
    std::vector<std::string> known = {"name", "trials_at_once"};
    if (launcher.isRemote()) {
        known.insert(known.end(),
                     {"arguments", "setup", "program_dir", "workdir", "scratch_dir", "timeout", "container"});
        launcher.arguments = readTexts(section["arguments"]);
        launcher.setupLines = readTexts(section["setup"]);
        launcher.programFolder = section["program_dir"].text().value_or("");
        launcher.workingFolder = section["workdir"].text().value_or("");
        launcher.scratchFolder = section["scratch_dir"].text().value_or(launcher.scratchFolder);
        launcher.silenceSeconds = section["timeout"].count().value_or(launcher.silenceSeconds);
        launcher.container = readContainer(section["container"], launcher.kind);
    }
    if (launcher.kind == LauncherKind::Ssh) {
        known.insert(known.end(), {"hosts", "hostfile"});
        launcher.hosts = readHosts(section, folder);
    } else if (launcher.kind == LauncherKind::Slurm) {
        known.insert(known.end(), {"partition", "account", "qos", "time", "gres", "cpus_per_node", "allocation"});
        launcher.slurm = readSlurm(section);
    }
    section.warnOfKeysOtherThan(known);
    return launcher;
}

} // namespace shardtune
