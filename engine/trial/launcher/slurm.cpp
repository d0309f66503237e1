#include "engine/trial/launcher/slurm.h"

#include "engine/core/error.h"
#include "engine/core/shell_words.h"
#include "engine/core/text.h"
#include "engine/trial/secrets.h"

#include <fmt/format.h>

#include <array>
#include <csignal>

namespace shardtune {
namespace {

/// Prints a line for each node and then the job's number, and holds the job until its input closes. So the job ends
/// with the runner however that ends, and the controller is never polled.
constexpr const char* kHoldScript =
    R"(scontrol --oneliner show node "$SLURM_JOB_NODELIST" && echo "JobId=$SLURM_JOB_ID" && read -r _)";

std::string fieldIn(const std::string& line, const std::string& name)
{
    for (const std::string& word : split(line, ' ')) {
        if (word.starts_with(name + '=')) {
            return word.substr(name.size() + 1);
        }
    }
    return "";
}

/// Adds what the child has printed so far. False at the end of its output.
bool readOn(const Child& child, std::string& text)
{
    std::array<char, std::size_t{64} * 1024> buffer;
    const auto bytes = readSome(child.output.get(), buffer);
    text += bytes.value_or("");
    return bytes.has_value();
}

class SlurmSource final : public NodeSource {
public:
    SlurmSource(Config config, std::filesystem::path cliProgram, int firstNode)
        : m_config(std::move(config)), m_cliProgram(std::move(cliProgram)), m_firstNode(firstNode)
    {}
    ~SlurmSource() override { letGo(); }
    SlurmSource(const SlurmSource&) = delete;
    SlurmSource& operator=(const SlurmSource&) = delete;

    std::optional<std::vector<NodeRoute>> routes(const std::filesystem::path& trialFolder) override
    {
        if (!m_holder) {
            ask();
        }
        const bool isAlive = readOn(*m_holder, m_report);
        const std::size_t jobLine = m_report.find("\nJobId=");
        if (jobLine == std::string::npos || !m_report.ends_with('\n')) {
            if (!isAlive) {
                throw Error("Slurm gave no nodes: " + m_holder->lastErrors());
            }
            return std::nullopt;
        }
        const std::string job = fieldIn(std::string(trimmed(m_report.substr(jobLine))), "JobId");
        const std::vector<std::string> lines = split(m_report.substr(0, jobLine), '\n');
        std::vector<NodeRoute> routes;
        for (int node = m_firstNode; node < m_firstNode + m_config.cluster.nodes; ++node) {
            const std::string name = fieldIn(lines.at(node), "NodeName");
            routes.push_back({stepOn(name, job, trialFolder), name, fieldIn(lines[node], "NodeAddr"), std::nullopt,
                              setupPreambleOf(m_config.launch.launcher)});
        }
        return routes;
    }

    std::string queueNote() const override
    {
        const std::string said = m_holder ? m_holder->lastErrors() : "";
        constexpr std::string_view kPending = "Pending job allocation ";
        const std::size_t at = said.find(kPending);
        return at == std::string::npos
                   ? ""
                   : concat("waiting in Slurm's queue as job ", split(said.substr(at + kPending.size()), ';').front());
    }

    void release() override { letGo(); }

private:
    void ask()
    {
        std::vector<std::string> words;
        if (!nodesOfSurroundingAllocation()) {
            words = slurmJobOptions(m_config, m_config.cluster.nodes);
            words.insert(words.begin(), {"salloc", "--no-bell"});
        }
        words.insert(words.end(), {"sh", "-c", kHoldScript});
        m_holder.emplace(words, SIGHUP);
        m_holder->output.makeNonBlocking();
    }

    void letGo()
    {
        // A job that is still in the queue reads no input yet.
        if (m_holder && !contains(m_report, "\nJobId=")) {
            m_holder->sendSignal(SIGHUP);
        }
        m_holder.reset();
        m_report.clear();
    }

    std::vector<std::string> stepOn(const std::string& node, const std::string& job,
                                    const std::filesystem::path& trialFolder) const
    {
        const LauncherSettings& launcher = m_config.launch.launcher;
        std::vector<std::string> words = {"srun",       "--jobid=" + job,      "--nodelist=" + node,  "--nodes=1",
                                          "--ntasks=1", "--ntasks-per-node=1", "--overlap",           "--cpu-bind=none",
                                          "--mpi=none", "--export=ALL",        "--job-name=shardtune"};
        if (launcher.container && launcher.container->runtime == ContainerRuntime::Pyxis) {
            std::vector<std::string> mounts = launcher.container->mounts;
            const std::filesystem::path working =
                launcher.workingFolder.empty() ? m_config.workingFolder : std::filesystem::path(launcher.workingFolder);
            for (const std::filesystem::path& folder :
                 {trialFolder, working, remoteProgramFolder(launcher, m_cliProgram)}) {
                if (!folder.empty()) {
                    mounts.push_back(fmt::format("{0}:{0}", folder.string()));
                }
            }
            words.insert(words.end(),
                         {"--container-image=" + launcher.container->image, "--container-mounts=" + join(mounts, ",")});
        }
        std::ranges::move(remoteSupervisorCommand(launcher, m_cliProgram), std::back_inserter(words));
        return words;
    }

    Config m_config;
    std::filesystem::path m_cliProgram;
    int m_firstNode;
    std::optional<Child> m_holder;
    /// What the holder has printed.
    std::string m_report;
};

bool jobGetsOurEnvironment(const Config& config)
{
    const char* preset = std::getenv("SBATCH_EXPORT");
    std::string exported = preset != nullptr ? preset : "ALL";
    std::string before;
    for (const std::string& word : config.launch.launcher.arguments) {
        if (before == "--export" || word.starts_with("--export=")) {
            exported = word;
        }
        before = word;
    }
    return contains(exported, "ALL");
}

/// Anyone can see sbatch's arguments, and Slurm keeps them and the script in the job's record. So each word with a
/// secret is put into a variable of this process, which sbatch hands on, and the script only names that.
std::string batchScriptFor(const Config& config, std::span<const std::string> command)
{
    const std::vector<std::string> hidden = withHiddenSecrets({command.begin(), command.end()});
    std::vector<std::string> words;
    std::vector<std::string> variables;
    for (std::size_t index = 0; index < command.size(); ++index) {
        if (hidden[index] == command[index]) {
            words.push_back(shellQuoted(command[index]));
            continue;
        }
        if (!jobGetsOurEnvironment(config)) {
            throw InputError(concat("the command has a secret, in ", hidden[index],
                                    ", and sbatch is told not to export the environment in which it would reach the "
                                    "job. Put the command into the config file"));
        }
        variables.push_back(concat("SHARDTUNE_ARGUMENT_", index));
        setenv(variables.back().c_str(), command[index].c_str(), 1);
        words.push_back(concat("\"${", variables.back(), ":?}\""));
    }
    return variables.empty() ? "exec " + join(words, " ")
                             : concat("set -- ", join(words, " "), "; unset ", join(variables, " "), "; exec \"$@\"");
}

} // namespace

std::optional<int> nodesOfSurroundingAllocation()
{
    const char* nodes = std::getenv("SLURM_JOB_NUM_NODES");
    const auto count = nodes != nullptr && std::getenv("SLURM_JOB_ID") != nullptr ? parseInteger(nodes) : std::nullopt;
    return count ? std::optional(static_cast<int>(*count)) : std::nullopt;
}

std::vector<std::string> slurmJobOptions(const Config& config, int nodes)
{
    const SlurmSettings& slurm = config.launch.launcher.slurm;
    const bool onCpu = config.cluster.gpu && config.cluster.gpu->isCpu;
    const std::string gres = slurm.gres.value_or(onCpu ? "" : concat("gpu:", config.cluster.gpusPerNode));
    std::vector<std::string> words = {"--job-name=shardtune", concat("--nodes=", nodes), "--ntasks-per-node=1",
                                      slurm.cpusPerNode ? concat("--cpus-per-task=", *slurm.cpusPerNode)
                                                        : "--exclusive"};
    for (const auto& [option, value] : {std::pair("--partition=", slurm.partition),
                                        {"--account=", slurm.account},
                                        {"--qos=", slurm.qos},
                                        {"--time=", slurm.time},
                                        {"--gres=", gres}}) {
        if (!value.empty()) {
            words.push_back(option + value);
        }
    }
    std::ranges::copy(config.launch.launcher.arguments, std::back_inserter(words));
    return words;
}

std::unique_ptr<NodeSource> makeSlurmSource(const Config& config, const std::filesystem::path& cliProgram,
                                            int firstNode)
{
    return std::make_unique<SlurmSource>(config, cliProgram, firstNode);
}

std::string submitBatchJob(const Config& config, std::span<const std::string> command)
{
    std::vector<std::string> words =
        slurmJobOptions(config, config.cluster.nodes * config.launch.launcher.trialsAtOnce.value_or(1));
    words.insert(words.begin(), {"sbatch", "--parsable", "--output=shardtune-%j.log"});
    words.push_back("--wrap=" + batchScriptFor(config, command));
    const Child sbatch(words);
    std::string answer;
    while (readOn(sbatch, answer)) {
    }
    if (trimmed(answer).empty()) {
        throw Error("the job was not submitted: " + sbatch.lastErrors());
    }
    return split(trimmed(answer), ';').front();
}

} // namespace shardtune
