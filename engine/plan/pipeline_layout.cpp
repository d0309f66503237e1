#include "engine/plan/pipeline_layout.h"

#include "engine/base/text.h"
#include "engine/model/model.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>
#include <span>
#include <utility>

namespace shardtune {
namespace {

struct KnownLayouts {
    std::mutex mutex;
    std::map<PipelineLayout, LayoutId> ids;
    std::vector<const PipelineLayout*> byId;
};

KnownLayouts& knownLayouts()
{
    static KnownLayouts known;
    return known;
}

/// Calls visit(value, count) for each run of equal values.
void visitRuns(std::span<const int> values, auto visit)
{
    for (auto run = values.begin(); run != values.end();) {
        const auto end = std::find_if(run, values.end(), [&](int value) { return value != *run; });
        visit(*run, static_cast<int>(end - run));
        run = end;
    }
}

std::string repeatedSymbol(char symbol, int count)
{
    return count > 1 ? concat(symbol, '*', count) : std::string(count, symbol);
}

/// Takes the number at the start of `text` off it.
std::optional<int> takeCount(std::string_view& text)
{
    const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const auto count = parseInteger(text.substr(0, digits));
    text.remove_prefix(digits);
    return count && *count <= kMaxLayers ? std::optional(static_cast<int>(*count)) : std::nullopt;
}

/// Writes out "t*3" and "(t|)*2". As in Megatron, brackets do not nest and commas mean nothing.
std::optional<std::string> expandRepeats(std::string_view text)
{
    constexpr std::size_t kLongest = std::size_t{2} * kMaxLayers;
    std::string symbols;
    std::size_t unitStart = 0;
    std::size_t groupStart = std::string::npos;
    while (!text.empty()) {
        const char symbol = text.front();
        text.remove_prefix(1);
        if (symbol == '(' && groupStart == std::string::npos) {
            groupStart = symbols.size();
        } else if (symbol == ')' && groupStart != std::string::npos) {
            unitStart = std::exchange(groupStart, std::string::npos);
        } else if (symbol == '*') {
            const std::string unit = symbols.substr(std::min(unitStart, symbols.size()));
            const auto count = takeCount(text);
            if (!count || symbols.size() + unit.size() * *count > kLongest) {
                return std::nullopt;
            }
            symbols.resize(symbols.size() - unit.size());
            for (int time = 0; time < *count; ++time) {
                symbols += unit;
            }
        } else if (symbol != ',' && symbol != ' ') {
            unitStart = symbols.size();
            symbols += symbol;
        }
    }
    return groupStart == std::string::npos ? std::optional(symbols) : std::nullopt;
}

std::optional<PipelineLayout> parseMegatronLayout(std::string_view text)
{
    std::string symbols = expandRepeats(text).value_or("");
    if (!symbols.starts_with('e') || !symbols.ends_with('l')) {
        return std::nullopt;
    }
    PipelineLayout layout{{0}};
    layout.mtpStandsApart = symbols.ends_with("m|l");
    for (symbols.erase(symbols.size() - (layout.mtpStandsApart ? 2 : 1)); symbols.ends_with('m'); symbols.pop_back()) {
        ++layout.mtpLayers;
    }
    for (const char symbol : symbols.substr(1)) {
        if (symbol == '|') {
            layout.layers.push_back(0);
        } else if (symbol == 't') {
            ++layout.layers.back();
        } else {
            return std::nullopt;
        }
    }
    layout.layers.insert(layout.layers.end(), layout.mtpStandsApart ? 1 : 0, 0);
    return layout;
}

std::optional<PipelineLayout> parseShortLayout(std::string_view text)
{
    PipelineLayout layout{.mtpStandsApart = text.ends_with("m+0")};
    for (text.remove_suffix(layout.mtpStandsApart ? 2 : 0); text.ends_with('m'); text.remove_suffix(1)) {
        ++layout.mtpLayers;
    }
    for (const std::string& term : split(text, '+')) {
        std::string_view rest = term;
        const auto layers = takeCount(rest);
        const bool repeats = rest.starts_with('*');
        rest.remove_prefix(repeats ? 1 : 0);
        const auto chunks = repeats ? takeCount(rest) : 1;
        if (!layers || !chunks || !rest.empty() || std::ssize(layout.layers) + *chunks > kMaxLayers) {
            return std::nullopt;
        }
        layout.layers.insert(layout.layers.end(), *chunks, *layers);
    }
    const bool isSound =
        !layout.layers.empty() && std::accumulate(layout.layers.begin(), layout.layers.end(), 0.0) <= kMaxLayers;
    layout.layers.insert(layout.layers.end(), layout.mtpStandsApart ? 1 : 0, 0);
    return isSound ? std::optional(layout) : std::nullopt;
}

} // namespace

int PipelineLayout::total() const
{
    return std::accumulate(layers.begin(), layers.end(), 0);
}

bool PipelineLayout::hasEmptyChunk() const
{
    // The first chunk has the embedding, and those from mtpChunk() on have the MTP layers or the head.
    return mtpChunk() > 1 && std::count(layers.begin() + 1, layers.begin() + mtpChunk(), 0) > 0;
}

LayoutId idOf(const PipelineLayout& layout)
{
    KnownLayouts& known = knownLayouts();
    const std::scoped_lock lock(known.mutex);
    const auto [entry, isNew] = known.ids.try_emplace(layout, static_cast<LayoutId>(known.byId.size()));
    if (isNew) {
        known.byId.push_back(&entry->first);
    }
    return entry->second;
}

const PipelineLayout& layoutOf(LayoutId id)
{
    KnownLayouts& known = knownLayouts();
    const std::scoped_lock lock(known.mutex);
    return *known.byId.at(static_cast<std::size_t>(id));
}

std::vector<int> spreadEvenly(int layers, int chunks)
{
    std::vector<int> counts(chunks, layers / chunks);
    std::fill_n(counts.begin(), layers % chunks, layers / chunks + 1);
    return counts;
}

int mostChunksOf(int layers, int stages, bool mtpCanStandApart)
{
    return layers + 2 + (mtpCanStandApart && stages > 2 ? 1 : 0);
}

std::string megatronTextOf(const PipelineLayout& layout)
{
    const std::span layers = std::span(layout.layers).first(layout.mtpChunk() + 1);
    std::string text = 'E' + repeatedSymbol('t', layers.front());
    if (layers.size() > 1) {
        text += '|';
        visitRuns(layers.subspan(1, layers.size() - 2), [&](int count, int chunks) {
            const std::string chunk = repeatedSymbol('t', count) + '|';
            text += chunks > 1 ? concat('(', chunk, ")*", chunks) : chunk;
        });
        text += repeatedSymbol('t', layers.back());
    }
    return text + repeatedSymbol('m', layout.mtpLayers) + (layout.mtpStandsApart ? "|L" : "L");
}

std::string shortTextOf(const PipelineLayout& layout)
{
    std::vector<std::string> terms;
    visitRuns(std::span(layout.layers).first(layout.mtpChunk() + 1),
              [&](int count, int chunks) { terms.push_back(chunks > 1 ? concat(count, '*', chunks) : concat(count)); });
    return join(terms, "+") + std::string(layout.mtpLayers, 'm') + (layout.mtpStandsApart ? "+0" : "");
}

std::optional<PipelineLayout> parseLayout(std::string_view text)
{
    const std::string lower = lowerCase(trimmed(text));
    return contains(lower, "e") ? parseMegatronLayout(lower) : parseShortLayout(lower);
}

} // namespace shardtune
