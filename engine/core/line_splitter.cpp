#include "engine/core/line_splitter.h"

#include <algorithm>

namespace shardtune {
namespace {

constexpr char kEscape = '\x1b';

std::size_t findLineEnd(std::string_view bytes)
{
    const std::size_t feed = bytes.find('\n');
    return std::min(feed, bytes.substr(0, feed).find('\r'));
}

} // namespace

std::string withoutEscapeCodes(std::string_view text)
{
    std::string plain;
    for (auto escape = text.find(kEscape); escape != std::string_view::npos; escape = text.find(kEscape)) {
        plain += text.substr(0, escape);
        std::size_t end = escape + 1;
        if (text.substr(end).starts_with('[')) {
            // Parameters, then one final letter.
            ++end;
            while (end < text.size() && text[end] >= ' ' && text[end] < '@') {
                ++end;
            }
            ++end;
        }
        text.remove_prefix(std::min(end, text.size()));
    }
    return plain += text;
}

void LineSplitter::feed(std::string_view bytes, const Visitor& visit)
{
    while (!bytes.empty()) {
        const std::string_view window = bytes.substr(0, kMaxLineBytes - m_unfinished.size());
        const std::size_t end = findLineEnd(window);
        if (end == std::string_view::npos) {
            m_unfinished += window;
            bytes.remove_prefix(window.size());
            if (m_unfinished.size() == kMaxLineBytes) {
                finish(visit);
            }
            continue;
        }
        if (m_unfinished.empty()) {
            deliver(window.substr(0, end), visit);
        } else {
            m_unfinished += window.substr(0, end);
            finish(visit);
        }
        ++m_lineOffset;
        bytes.remove_prefix(end + 1);
    }
}

void LineSplitter::finish(const Visitor& visit)
{
    deliver(m_unfinished, visit);
    m_unfinished.clear();
}

void LineSplitter::deliver(std::string_view line, const Visitor& visit)
{
    if (line.find(kEscape) != std::string_view::npos) {
        visit(withoutEscapeCodes(line), m_lineOffset);
    } else if (!line.empty()) {
        visit(line, m_lineOffset);
    }
    m_lineOffset += std::ssize(line);
}

} // namespace shardtune
