#include "engine/trial/script/shell_syntax.h"

#include "engine/core/text.h"

#include <algorithm>
#include <utility>

namespace shardtune {
namespace {

char closerOf(char opener)
{
    return opener == '(' ? ')' : opener == '{' ? '}' : opener;
}

/// Whether the character at `at` opens a group inside the one that `closer` ends.
bool opensGroup(std::string_view text, std::size_t at, char closer)
{
    const char c = text[at];
    if (c == '`' || ((c == '(' || c == '{') && text[at - 1] == '$')) {
        return true;
    }
    return closer != '"' && (c == '"' || c == '\'' || (c == '(' && closer == ')'));
}

class ShellParser {
public:
    explicit ShellParser(std::string_view text) : m_text(text) {}

    std::vector<ShellCommand> parse()
    {
        while (m_at < m_text.size()) {
            if (isBlank(m_text[m_at]) || m_text[m_at] == '\r') {
                ++m_at;
            } else if (m_text[m_at] == '#') {
                m_at = endOfLine();
            } else if (!take("\\\n") && !takeRedirection() && !takeOperator()) {
                addWord(takeWord());
            }
        }
        endCommand();
        return std::move(m_commands);
    }

private:
    std::size_t endOfLine() const { return std::min(m_text.find('\n', m_at), m_text.size()); }

    bool take(std::string_view start)
    {
        const bool isThere = m_text.substr(m_at).starts_with(start);
        m_at += isThere ? start.size() : 0;
        return isThere;
    }

    std::string takeWord()
    {
        while (take(" ") || take("\t")) {
        }
        const std::size_t start = m_at;
        while (m_at < m_text.size()) {
            const char c = m_text[m_at];
            const char before = m_at > start ? m_text[m_at - 1] : ' ';
            if (contains("\"'`", {&c, 1}) || (c == '(' && contains("$=", {&before, 1})) ||
                (c == '{' && before == '$')) {
                m_at = endOfShellGroup(m_text, m_at);
            } else if (contains(" \t\r\n;&|()<>", {&c, 1})) {
                break;
            } else {
                m_at = std::min(m_at + (c == '\\' ? 2 : 1), m_text.size());
            }
        }
        return std::string(m_text.substr(start, m_at - start));
    }

    bool takeRedirection()
    {
        const std::size_t start = m_at;
        m_at += isDigit(m_text[m_at]) || m_text[m_at] == '&' ? 1 : 0;
        if (take("<<<")) {
            m_command.input = takeWord();
        } else if (take("<<-") || take("<<")) {
            m_documentEnd = takeWord();
            std::erase_if(m_documentEnd, [](char c) { return c == '"' || c == '\'' || c == '\\'; });
            m_documentReader = m_commands.size();
        } else if (take(">>") || take(">&") || take("<&") || take("<")) {
            takeWord();
        } else if (take(">|") || take(">")) {
            m_command.replacedFiles.push_back(takeWord());
        } else {
            m_at = start;
        }
        return m_at > start;
    }

    bool takeOperator()
    {
        if (m_text.substr(m_at).starts_with("((")) {
            // Arithmetic runs no program, but may read the arguments.
            const std::size_t start = std::exchange(m_at, endOfShellGroup(m_text, m_at));
            m_commands.push_back({.words = {":", std::string(m_text.substr(start, m_at - start))}});
        } else if (take("()")) {
            m_command.words = {"function", m_command.words.empty() ? "" : m_command.words.back()};
            endCommand();
        } else if (take("&&") || take("||")) {
            endCommand();
            m_followsTest = true;
        } else if (take("(")) {
            endCommand();
            ++m_subshells;
        } else if (take(")")) {
            // One that closes nothing ends a pattern of `case`.
            if (m_subshells == 0) {
                m_command = {};
            }
            m_subshells = std::max(0, m_subshells - 1);
            endCommand();
        } else if (take("\n")) {
            endCommand();
            takeDocument();
        } else if (take(";") || take("&") || take("|")) {
            endCommand();
        } else {
            return false;
        }
        return true;
    }

    void takeDocument()
    {
        const std::string end = std::exchange(m_documentEnd, {});
        while (!end.empty() && m_at < m_text.size()) {
            const std::string_view line = m_text.substr(m_at, endOfLine() - m_at);
            m_at = std::min(m_at + line.size() + 1, m_text.size());
            if (trimmed(line) == end) {
                return;
            }
            if (m_documentReader < m_commands.size()) {
                m_commands[m_documentReader].input += concat(line, '\n');
            }
        }
    }

    void addWord(const std::string& word)
    {
        const auto isOneOf = [&](std::initializer_list<std::string_view> keywords) {
            return m_command.words.empty() && std::ranges::count(keywords, word) > 0;
        };
        if (word == "{" || word == "}") {
            endCommand();
            m_commands.push_back({.words = {word}});
        } else if (isOneOf({"if", "while", "until"})) {
            ++m_branches;
        } else if (isOneOf({"fi", "done", "esac"})) {
            m_branches = std::max(0, m_branches - 1);
        } else if (!isOneOf({"then", "else", "elif", "do", "!"})) {
            m_branches += isOneOf({"for", "case"}) ? 1 : 0;
            m_command.words.push_back(word);
        }
        if (word == "in" && m_command.words.front() == "case") {
            endCommand();
        }
    }

    void endCommand()
    {
        if (!m_command.words.empty() || !m_command.replacedFiles.empty()) {
            m_command.isConditional = std::exchange(m_followsTest, false) || m_branches > 0;
            m_commands.push_back(std::exchange(m_command, {}));
        }
    }

    std::string_view m_text;
    std::size_t m_at = 0;
    std::vector<ShellCommand> m_commands;
    ShellCommand m_command;
    int m_branches = 0;
    int m_subshells = 0;
    bool m_followsTest = false;
    /// Of a here-document that starts on the next line: its last line, and the index of its command.
    std::string m_documentEnd;
    std::size_t m_documentReader = 0;
};

} // namespace

std::vector<ShellCommand> parseShell(std::string_view text)
{
    return ShellParser(text).parse();
}

std::size_t endOfShellGroup(std::string_view text, std::size_t start)
{
    std::string closers(1, closerOf(text[start]));
    std::size_t at = start + 1;
    for (; at < text.size() && !closers.empty(); ++at) {
        const char c = text[at];
        if (c == closers.back()) {
            closers.pop_back();
        } else if (closers.back() == '\'') {
            continue;
        } else if (c == '\\') {
            ++at;
        } else if (c == '#' && closers.back() == ')' && (isBlank(text[at - 1]) || text[at - 1] == '\n')) {
            at = std::min(text.find('\n', at), text.size());
        } else if (opensGroup(text, at, closers.back())) {
            closers += closerOf(c);
        }
    }
    return std::min(at, text.size());
}

} // namespace shardtune
