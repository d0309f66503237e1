#pragma once

#include <optional>
#include <string>
#include <vector>

namespace shardtune {

/// How the layers are cut into model chunks. The first chunk also has the embedding, and the last has the output
/// head.
struct PipelineLayout {
    /// The layers of each chunk, in the model's order.
    std::vector<int> layers;
    /// They follow the other layers, all in one chunk.
    int mtpLayers = 0;
    /// They are in the last chunk but one, and the last has only the head. Megatron calls that standalone MTP.
    bool mtpStandsApart = false;

    int total() const;
    int mtpChunk() const { return static_cast<int>(layers.size()) - (mtpStandsApart ? 2 : 1); }
    bool hasEmptyChunk() const;
    auto operator<=>(const PipelineLayout&) const = default;
};

/// Stands for a layout within this process, so that a strategy stays a small value.
enum class LayoutId : int {};
LayoutId idOf(const PipelineLayout& layout);
const PipelineLayout& layoutOf(LayoutId id);

/// Earlier chunks take the remainder.
std::vector<int> spreadEvenly(int layers, int chunks);

/// The most model chunks of a derived layout. The embedding and the head may each have one to themselves. So may MTP
/// layers that can stand apart, unless that chunk would be on the first stage.
int mostChunksOf(int layers, int stages, bool mtpCanStandApart);

/// In Megatron's notation, such as "Et*3|(t*4|)*14t*2mL" or "Et*3|(t*4|)*14t*2m|L".
std::string megatronTextOf(const PipelineLayout& layout);
/// The same as a sum, such as "3+4*14+2m" or "3+4*14+2m+0".
std::string shortTextOf(const PipelineLayout& layout);
/// Reads either, in any letter case. Nothing if the text is neither.
std::optional<PipelineLayout> parseLayout(std::string_view text);

} // namespace shardtune
