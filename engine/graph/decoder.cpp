#include "engine/graph/decoder.h"

#include "engine/base/text.h"
#include "engine/graph/edits.h"
#include "engine/graph/modules/modules.h"

#include <numeric>

namespace shardtune {
namespace {

class DecoderBuilder {
public:
    explicit DecoderBuilder(const Job& job) : m_graph(job), m_program(m_graph.program()), m_model(job.model) {}

    Program build()
    {
        enterLayer(0);
        m_table = vocabularyWeight("table");
        TensorId x = spreadOverStreams(m_graph, withImages(embedding()));
        for (int index = 0; index < m_model.layers(); ++index) {
            enterLayer(index + 1);
            x = buildLayer(m_graph, m_model.layer(index), x);
        }
        enterLayer(m_model.layers() + 1);
        // The weights that merge the streams count among the model's own, also where they run with the MTP layers.
        m_graph.context.prefix = "head.";
        x = mergeStreams(m_graph, x);
        if (m_model.mtpLayers > 0) {
            mtpLayersAndHeads(x);
        } else {
            head(x);
        }
        return m_graph.finish();
    }

private:
    void enterLayer(int layer)
    {
        m_graph.context.layer = layer;
        m_graph.context.prefix = layerName(m_model, layer) + '.';
    }

    TensorId lookUpTokens()
    {
        const TensorId tokens = m_graph.emit(OpKind::LoadTokens, {}, "tokens", 1, Role::Input);
        return m_graph.emit(OpKind::Embed, {tokens, m_table}, "looked_up", m_model.hidden);
    }

    TensorId embedding()
    {
        const TensorId x = lookUpTokens();
        if (!m_model.learnedPositions) {
            return x;
        }
        const TensorId positions =
            m_graph.weight("positions", std::max(m_model.sequence, m_model.maxPositions), m_model.hidden);
        return m_graph.emit(OpKind::AddPositions, {x, positions}, "out", m_model.hidden);
    }

    /// The images' tokens take the places of some of the text's.
    TensorId withImages(TensorId x)
    {
        if (!m_model.vision) {
            return x;
        }
        std::vector<TensorId> inputs = buildVisionTower(m_graph, *m_model.vision);
        inputs.insert(inputs.begin(), x);
        return m_graph.emit(OpKind::Join, inputs, "with_images", m_model.hidden);
    }

    /// As in Megatron, the MTP layers pass all hidden states on as one tensor, and the head computes a loss for each.
    void mtpLayersAndHeads(TensorId x)
    {
        const int depths = m_program.trains() ? m_model.mtpLayers : 0;
        std::vector<TensorId> states = {x};
        for (int depth = 1; depth <= depths; ++depth) {
            m_graph.context.prefix = concat(kMtpPrefix, depth, '.');
            states.push_back(mtpLayer(states.back()));
        }
        enterLayer(m_model.layers() + 1);
        const TensorId all = m_graph.emit(OpKind::Join, states, "states", std::ssize(states) * m_model.hidden);
        enterLayer(headLayerOf(m_model));
        for (int depth = 0; depth <= depths; ++depth) {
            m_graph.context.prefix = depth > 0 ? concat(kMtpPrefix, depth, '.') : "head.";
            head(m_graph.emit(OpKind::Join, {all}, "state", m_model.hidden));
        }
    }

    /// Merges the hidden state with the next token's embedding, and runs one more layer on that.
    TensorId mtpLayer(TensorId x)
    {
        // This comes first, so that the backward pass ends with the gradient that goes to the chunk before.
        const TensorId hidden = m_graph.norm(x, "hidden_norm");
        const TensorId next = m_graph.norm(lookUpTokens(), "embedding_norm");
        const TensorId both = m_graph.emit(OpKind::Join, {hidden, next}, "joined", 2 * std::int64_t{m_model.hidden});
        const TensorId merged = m_graph.linear(both, "merge", m_model.hidden, {.adaptedFrom = std::nullopt});
        const TensorId streams = spreadOverStreams(m_graph, merged);
        return mergeStreams(m_graph, buildLayer(m_graph, m_model.kinds.at(m_model.mtpKind), streams));
    }

    void head(TensorId x)
    {
        const TensorId normed = m_graph.norm(x, "norm");
        if (m_headWeight == kNoTensor) {
            m_headWeight = m_model.tiedHead ? m_table : vocabularyWeight("weight");
        }
        const TensorId logits = m_graph.emit(OpKind::Linear, {normed, m_headWeight}, "logits", m_model.vocabulary);
        m_program[logits].splitsVocabulary = true;
        const TensorId maximum = m_graph.emit(OpKind::RowMax, {logits}, "maximum", 1, Role::Statistic);
        if (m_program.job.options.mode == JobMode::Predict) {
            prediction(logits, maximum);
        } else {
            loss(logits, maximum);
        }
    }

    /// Vocabulary-parallel cross entropy: the softmax is taken in steps, so that TP needs only two small all-reduces.
    void loss(TensorId logits, TensorId maximum)
    {
        const TensorId targets = m_graph.emit(OpKind::LoadTargets, {}, "targets", 1, Role::Input);
        const TensorId sums = m_graph.emit(OpKind::ExpSums, {logits, maximum, targets}, "sums", 2, Role::Statistic);
        if (m_program.loss == kNoTensor) {
            m_program.loss = m_program.add({.name = "loss", .role = Role::Result, .persistent = true});
            prependToPhase(m_program, kPrepare, {fill(m_program.loss, 0)});
        }
        m_program.ops.push_back({.kind = OpKind::CrossEntropy,
                                 .inputs = {sums, maximum},
                                 .updates = {m_program.loss},
                                 .site = {.layer = m_graph.context.layer},
                                 .scale = 1.0 / static_cast<double>(m_graph.context.tokens)});
    }

    void prediction(TensorId logits, TensorId maximum)
    {
        const TensorId token = m_graph.emit(OpKind::ArgMax, {logits, maximum}, "token", 1, Role::Statistic);
        m_program.predictions = m_program.add({.name = "predictions",
                                               .rows = std::int64_t{m_program.job.globalBatch} * m_model.sequence,
                                               .role = Role::Result,
                                               .persistent = true,
                                               .dataPlacement = Placement::Rows});
        m_program.ops.push_back({.kind = OpKind::StorePredictions,
                                 .inputs = {token},
                                 .updates = {m_program.predictions},
                                 .site = {.layer = m_graph.context.layer}});
    }

    TensorId vocabularyWeight(const std::string& name)
    {
        const TensorId id = m_graph.weight(name, m_model.vocabulary, m_model.hidden, Placement::Rows);
        m_program[id].splitsVocabulary = true;
        return id;
    }

    GraphBuilder m_graph;
    Program& m_program;
    const Model& m_model;
    TensorId m_table = kNoTensor;
    TensorId m_headWeight = kNoTensor;
};

} // namespace

Program serialProgram(const Job& job)
{
    return DecoderBuilder(job).build();
}

int headLayerOf(const Model& model)
{
    return model.layers() + (model.mtpLayers > 0 ? 2 : 1);
}

std::string layerName(const Model& model, int layer)
{
    if (layer == 0) {
        return "embedding";
    }
    if (layer == headLayerOf(model)) {
        return "head";
    }
    return layer > model.layers() ? std::string(kMtpPrefix) : concat("layer", layer);
}

Model withOneLayerOfEachKind(Model model)
{
    model.order.resize(model.kinds.size());
    std::iota(model.order.begin(), model.order.end(), 0);
    return model;
}

} // namespace shardtune
