#include "engine/trial/script/job_scripts.h"

#include "engine/config/document.h"
#include "engine/config/variables.h"
#include "engine/core/text.h"
#include "engine/trial/node/spawn.h"
#include "engine/trial/script/programs.h"
#include "engine/trial/script/shell_syntax.h"

#include <algorithm>
#include <utility>

namespace shardtune {
namespace {

namespace fs = std::filesystem;

using WordSpan = std::span<const std::string>;

bool holdsAddedArguments(WordSpan words)
{
    return std::ranges::any_of(words, [](const std::string& word) { return contains(word, kAddedArguments); });
}

/// The length of `NAME=` or `NAME+=` at the start of a word, or 0.
std::size_t lengthOfAssignment(std::string_view word)
{
    const std::size_t name = std::ranges::find_if_not(word, isWordCharacter) - word.begin();
    const std::size_t sign = word.substr(name).starts_with("+=") ? 2 : word.substr(name).starts_with('=') ? 1 : 0;
    return name > 0 && sign > 0 ? name + sign : 0;
}

/// The commands from a function's opening brace to its closing one.
std::span<const ShellCommand> bodyAtStartOf(std::span<const ShellCommand> commands)
{
    std::size_t length = 0;
    for (int depth = 0; length < commands.size() && (depth > 0 || length == 0); ++length) {
        const std::string first = commands[length].words.empty() ? "" : commands[length].words.front();
        depth += first == "{" ? 1 : first == "}" ? -1 : 0;
    }
    return commands.first(length);
}

class ScriptReader {
public:
    ScriptReader(const Environment& environment, const fs::path& folder)
    {
        for (const auto& [name, value] : environment) {
            m_shell.variables[name] = {value};
        }
        enter(folder);
    }

    void runText(std::string_view text)
    {
        for (const char digit : std::string_view("123456789")) {
            m_found.mentionsPositions =
                m_found.mentionsPositions || contains(text, concat('$', digit)) || contains(text, concat("${", digit));
        }
        runCommands(parseShell(text));
    }

    void runProgram(WordSpan words)
    {
        for (bool isWrapped = false; !words.empty(); words = words.subspan(1)) {
            const std::string& word = words.front();
            if (const std::string launcher = launcherIn(words); !launcher.empty()) {
                m_found.launchers.push_back({launcher, m_shell.script, m_shell.isConditional});
            }
            m_found.runsPrivilegedProgram = m_found.runsPrivilegedProgram || isPrivilegedProgram(word);
            if (startsWithWrapper(words) || word.empty() || word == std::string(1, kUnknownText)) {
                isWrapped = true;
                m_wrapped = m_wrapped.empty() ? std::vector(words.begin(), words.end()) : m_wrapped;
            } else if (isWrapped && word == "-n" && words.size() > 1) {
                // The name of a conda environment, such as deepspeed, is no program.
                words = words.subspan(1);
            } else if (isWrapped && lengthOfAssignment(word) > 0) {
                store(word.substr(0, word.find('=')), {word.substr(word.find('=') + 1)});
            } else if (runIfKnown(words) || !isWrapped) {
                break;
            }
        }
        // A wrapper around a program that is unknown here.
        if (const auto wrapped = std::exchange(m_wrapped, {}); words.empty() && !wrapped.empty()) {
            record(wrapped);
        }
    }

    JobScripts result()
    {
        // To print the arguments is a use only in a script that starts no training.
        const bool trains = !m_found.launchers.empty() || m_runsPython;
        m_found.usesAllArguments = m_found.usesAllArguments || (m_printsArguments && !trains);
        return std::move(m_found);
    }

private:
    /// What a child shell gets a copy of.
    struct Shell {
        ShellVariables variables;
        fs::path folder;
        std::string script;
        bool isConditional = false;
    };

    // Scripts may call themselves.
    static constexpr int kMostDepth = 16;
    static constexpr int kMostCommands = 10'000;
    static constexpr std::size_t kMostWords = 4096;

    void enter(const fs::path& folder)
    {
        m_shell.folder = (m_shell.folder / folder).lexically_normal();
        m_shell.variables["PWD"] = {m_shell.folder.string()};
    }

    std::vector<std::string> expand(std::string_view word, bool splits = true)
    {
        const auto onRead = [this](const std::string& name) {
            m_found.variablesRead.insert(name);
            if (holdsAddedArguments(m_shell.variables["@"])) {
                m_found.usesAllArguments = m_found.usesAllArguments || name == "#";
                m_found.usesPositions = m_found.usesPositions || parseInteger(name) > 0;
            }
        };
        const auto outputOf = [this](std::string_view text) {
            const Shell parent = m_shell;
            m_printed = std::string(1, kUnknownText);
            if (!text.starts_with('(')) {
                runText(text.starts_with('<') ? concat("cat ", text.substr(1)) : text);
            }
            m_shell = parent;
            return m_printed;
        };
        return expandShellWord(word, {m_shell.variables, onRead, outputOf}, splits);
    }

    std::vector<std::string> expandAll(WordSpan written)
    {
        std::vector<std::string> words;
        for (std::size_t index = 0; index < written.size() && words.size() < kMostWords; ++index) {
            std::ranges::move(expand(written[index]), std::back_inserter(words));
        }
        return words;
    }

    void store(const std::string& name, std::vector<std::string> values)
    {
        m_found.assignments.push_back({{concat(name, '=', join(values, " "))}, m_shell.folder, m_shell.script});
        values.resize(std::min(values.size(), kMostWords));
        m_shell.variables[name] = std::move(values);
    }

    void assign(const std::string& word)
    {
        const std::string name = word.substr(0, word.find_first_of("+="));
        const std::string written = word.substr(lengthOfAssignment(word));
        const bool isList = written.starts_with('(');
        std::vector<std::string> values = isList ? std::vector<std::string>() : expand(written, false);
        for (const ShellCommand& line : parseShell(isList ? written.substr(1, written.size() - 2) : "")) {
            std::ranges::move(expandAll(line.words), std::back_inserter(values));
        }
        const std::vector<std::string> old = m_shell.variables[name];
        // Either branch may be the one that runs, so the flags of both are kept.
        const std::string oldText = join(old, " ");
        const bool isAlternative =
            m_shell.isConditional && trimmed(oldText).starts_with('-') && !contains(join(values, " "), oldText);
        if (word[name.size()] == '+' || isAlternative) {
            values.insert(values.begin(), old.begin(), old.end());
        }
        store(name, isList ? values : std::vector{join(values, isAlternative ? " " : "")});
    }

    void runCommands(std::span<const ShellCommand> commands)
    {
        const bool isConditional = m_shell.isConditional;
        ++m_depth;
        for (; !commands.empty() && m_depth <= kMostDepth && m_commands++ < kMostCommands;
             commands = commands.subspan(1)) {
            const std::vector<std::string>& words = commands.front().words;
            if (words.size() == 2 && words.front() == "function") {
                const auto body = bodyAtStartOf(commands.subspan(1));
                m_functions[words.back()].assign(body.begin(), body.end());
                commands = commands.subspan(body.size());
            } else {
                m_shell.isConditional = isConditional || commands.front().isConditional;
                runCommand(commands.front());
            }
        }
        --m_depth;
        m_shell.isConditional = isConditional;
    }

    void runCommand(const ShellCommand& command)
    {
        for (const std::string& file : expandAll(command.replacedFiles)) {
            m_found.replacedFiles.insert(m_shell.folder / file);
        }
        WordSpan written = command.words;
        const bool declares =
            !written.empty() && contains(" export local declare readonly typeset ", concat(' ', written[0], ' '));
        for (; !written.empty() && (declares || lengthOfAssignment(written[0]) > 0); written = written.subspan(1)) {
            if (lengthOfAssignment(written[0]) > 0) {
                assign(written[0]);
            }
        }
        const std::vector<std::string> words = expandAll(written);
        if (words.empty()) {
            return;
        }
        const std::vector<std::string> input = expand(command.input, false);
        m_found.usesAllArguments = m_found.usesAllArguments || holdsAddedArguments(input);
        if (words[0] == "read") {
            store(words.back(), input.empty() ? std::vector{std::string(1, kUnknownText)} : input);
        } else if (const auto function = m_functions.find(words[0]); function != m_functions.end()) {
            withArguments(WordSpan(words).subspan(1), [&, body = function->second] { runCommands(body); });
        } else if (!steer(words[0], WordSpan(words).subspan(1)) && !print(words[0], WordSpan(words).subspan(1))) {
            runProgram(words);
        }
    }

    void withArguments(WordSpan arguments, const std::function<void()>& action)
    {
        auto outer = std::exchange(m_shell.variables["@"], {arguments.begin(), arguments.end()});
        action();
        m_shell.variables["@"] = std::move(outer);
    }

    /// Runs a built-in command that changes the shell itself. False for any other.
    bool steer(const std::string& name, WordSpan operands)
    {
        std::vector<std::string>& arguments = m_shell.variables["@"];
        if ((name == "cd" || name == "pushd") && !operands.empty()) {
            // What is unknown is mostly the way to the project's own folder.
            enter(contains(operands.back(), {&kUnknownText, 1}) ? "." : operands.back());
        } else if ((name == "source" || name == ".") && !operands.empty()) {
            source(operands);
        } else if (name == "eval") {
            runText(join(operands, " "));
        } else if (name == "set" && !operands.empty() && operands.front() == "--") {
            arguments.assign(operands.begin() + 1, operands.end());
        } else if (name == "shift") {
            auto count = operands.empty() ? 1 : parseInteger(operands[0]).value_or(1);
            for (; count > 0 && !arguments.empty() && arguments.front() != kAddedArguments; --count) {
                arguments.erase(arguments.begin());
            }
        } else if (name == "for" || name == "getopts") {
            const bool takesArguments = name == "getopts" || operands.size() == 1;
            m_found.usesAllArguments =
                m_found.usesAllArguments || holdsAddedArguments(takesArguments ? arguments : operands);
        } else {
            return contains(" { } [ [[ test case : set trap ", concat(' ', name, ' '));
        }
        return true;
    }

    /// Works out what a command prints, for those that scripts build paths and arguments with. False for any other.
    bool print(const std::string& name, WordSpan operands)
    {
        const fs::path last = operands.empty() ? "" : operands.back();
        if (name == "echo" || name == "printf") {
            m_printsArguments = m_printsArguments || holdsAddedArguments(operands);
            m_printed = join(operands.subspan(name == "printf" && operands.size() > 1 ? 1 : 0), " ");
        } else if (name == "pwd" || name == "realpath" || name == "readlink") {
            m_printed = (m_shell.folder / (name == "pwd" ? "" : last)).string();
        } else if (name == "dirname") {
            m_printed = last.has_parent_path() ? last.parent_path().string() : ".";
        } else if (name == "cat") {
            m_printed = trimmed(readScript(m_shell.folder / last));
        } else {
            m_printed = std::string(1, kUnknownText);
            return false;
        }
        return true;
    }

    void source(WordSpan operands)
    {
        const fs::path file = m_shell.folder / operands.front();
        const std::string text = readScript(file);
        m_found.files.insert(file);
        auto outer = std::exchange(m_shell.variables["0"], {file.string()});
        if (operands.size() > 1) {
            withArguments(operands.subspan(1), [&] { runText(text); });
        } else {
            runText(text);
        }
        m_shell.variables["0"] = std::move(outer);
    }

    void runChildShell(const std::string& name, const std::string& text, WordSpan arguments)
    {
        if (m_shell.script.empty() && m_depth == 0) {
            m_found.outerScript = name;
            m_found.outerArguments = arguments.size() - (holdsAddedArguments(arguments) ? 1 : 0);
        }
        const Shell parent = m_shell;
        m_wrapped.clear();
        m_shell.script = name;
        withArguments(arguments, [&] { runText(text); });
        m_shell = parent;
    }

    /// `words` are the script's name and its arguments.
    void runShellFile(const fs::path& file, WordSpan words)
    {
        const std::string text = readScript(file);
        if (text.empty()) {
            record(words);
            return;
        }
        m_found.files.insert(file);
        auto outer = std::exchange(m_shell.variables["0"], {file.string()});
        runChildShell(words.front(), text, words.subspan(1));
        m_shell.variables["0"] = std::move(outer);
    }

    /// `words` are those after the shell's name.
    void runShell(WordSpan words)
    {
        bool isLine = false;
        while (words.size() > 1 && (words[0].starts_with('-') || words[0].starts_with('+'))) {
            const bool isLong = words[0].starts_with("--");
            const bool takesValue = isLong ? words[0].ends_with("file") : lowerCase(words[0].back()) == 'o';
            isLine = isLine || (!isLong && contains(words[0], "c"));
            words = words.subspan(takesValue ? 2 : 1);
        }
        if (isLine && !words.empty()) {
            // The word after the line becomes $0.
            runChildShell(m_shell.script.empty() ? "a line of shell" : m_shell.script, words[0],
                          words.subspan(std::min<std::size_t>(2, words.size())));
        } else if (!words.empty()) {
            runShellFile(m_shell.folder / words[0], words);
        }
    }

    /// `words` start with the interpreter, or with a launcher's `-m`.
    void runPython(WordSpan words)
    {
        fs::path file;
        for (WordSpan rest = words; !rest.empty() && file.empty(); rest = rest.subspan(1)) {
            std::error_code unreadable;
            if (const std::string launcher = rest[0] == "-m" ? launcherIn(rest) : ""; !launcher.empty()) {
                m_found.launchers.push_back({launcher, m_shell.script, m_shell.isConditional});
            } else if (rest[0] == "-m" && rest.size() > 1) {
                const fs::path module = m_shell.folder / join(split(rest[1], '.'), "/");
                file = concat(module.string(), fs::is_directory(module, unreadable) ? "/__main__.py" : ".py");
            } else if (rest.size() < words.size() && fs::is_regular_file(m_shell.folder / rest[0], unreadable)) {
                file = m_shell.folder / rest[0];
            }
        }
        m_runsPython = m_runsPython || !file.empty();
        record(words, file);
    }

    /// Follows a shell, Python or a script. Any other program is recorded, unless it may be a wrapper's option.
    bool runIfKnown(WordSpan words)
    {
        const std::string& word = words.front();
        if (isShellProgram(word)) {
            runShell(words.subspan(1));
            return true;
        }
        if (isPythonProgram(word) || (word == "-m" && words.size() > 1 && isLetter(words[1][0]))) {
            runPython(words);
            return true;
        }
        const fs::path file = fileOfProgram(words);
        const auto language = languageOf(file);
        if (language == ScriptLanguage::Shell) {
            runShellFile(file, words);
        } else if (language == ScriptLanguage::Python) {
            m_runsPython = true;
            record(words, file);
        } else if (m_wrapped.empty()) {
            record(words);
        }
        return language.has_value();
    }

    /// Of the programs on the PATH, only one that gets the job's arguments is part of the job.
    fs::path fileOfProgram(WordSpan words)
    {
        const Environment path = {{"PATH", join(m_shell.variables["PATH"], "")}};
        return (holdsAddedArguments(words) ? findProgram(words[0], path, m_shell.folder) : std::nullopt)
            .value_or(m_shell.folder / words[0]);
    }

    void record(WordSpan words, const fs::path& pythonFile = {})
    {
        Invocation& invocation =
            m_found.invocations.emplace_back(Invocation{{}, m_shell.folder, m_shell.script, pythonFile});
        for (const std::string& word : words) {
            // argparse reads further arguments from @FILE.
            std::string listed =
                word.starts_with('@') && !formatOf(word) ? readScript(m_shell.folder / word.substr(1)) : "";
            if (listed.empty()) {
                invocation.words.push_back(word);
                continue;
            }
            m_found.files.insert(m_shell.folder / word.substr(1));
            invocation.script = invocation.script.empty() ? word : invocation.script;
            std::ranges::replace(listed, '\n', ' ');
            std::ranges::copy_if(split(listed, ' '), std::back_inserter(invocation.words),
                                 std::not_fn(&std::string::empty));
        }
        m_found.usesAllArguments = m_found.usesAllArguments || holdsAddedArguments(words);
        if (words.front() == "tee" && std::ranges::count(words, "-a") == 0) {
            m_found.replacedFiles.insert(m_shell.folder / words.back());
        }
    }

    JobScripts m_found;
    Shell m_shell;
    std::map<std::string, std::vector<ShellCommand>> m_functions;
    /// The command whose wrappers are being passed over.
    std::vector<std::string> m_wrapped;
    std::string m_printed;
    bool m_printsArguments = false;
    bool m_runsPython = false;
    int m_depth = 0;
    int m_commands = 0;
};

} // namespace

std::size_t Invocation::placeOfAdded() const
{
    return std::ranges::find_if(words, [](const std::string& word) { return contains(word, kAddedArguments); }) -
           words.begin();
}

JobScripts readJobScripts(const Config& config, const Strategy& strategy)
{
    const Variables variables = variablesOf(config, strategy, {.folder = kSomeTrialFolder});
    Environment environment = currentEnvironment();
    environment["SHARDTUNE_TRIAL_DIR"] = kSomeTrialFolder;
    for (const auto& [name, value] : config.launch.environment) {
        environment[name] = expandPlaceholders(value, variables);
    }
    std::vector<std::string> words;
    for (const std::string& word : config.launch.command) {
        words.push_back(expandPlaceholders(word, variables));
    }
    words.emplace_back(kAddedArguments);

    ScriptReader reader(environment, fs::absolute(config.workingFolder / "."));
    reader.runProgram(words);
    return reader.result();
}

} // namespace shardtune
