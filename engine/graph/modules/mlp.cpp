#include "engine/graph/modules/modules.h"

namespace shardtune {

TensorId buildMatricesOf(GraphBuilder& graph, const Mlp& mlp, TensorId x, Recomputed activation)
{
    // Models in plain PyTorch have two matrices for the gate and the values, and so two GEMMs.
    const KernelStack stack = graph.job().options.kernelStack;
    const bool hasOwnGate = mlp.isGated && (stack == KernelStack::Eager || stack == KernelStack::Compiled);
    const LinearOptions options{Placement::Rows, mlp.bias};
    std::vector<TensorId> inputs;
    if (hasOwnGate) {
        inputs.push_back(graph.linear(x, "gate_proj", mlp.width, options));
    }
    inputs.push_back(graph.linear(x, "up", (mlp.isGated && !hasOwnGate ? 2 : 1) * std::int64_t{mlp.width}, options));
    const OpKind kind = hasOwnGate ? OpKind::Pointwise : (mlp.isGated ? OpKind::SwiGlu : OpKind::Gelu);
    const TensorId activated =
        graph.within(activation, [&] { return graph.emit(kind, inputs, "activated", mlp.width); });
    return graph.linear(activated, "down", graph.columnsOf(x), {Placement::Columns, mlp.bias});
}

template <>
TensorId buildModule(GraphBuilder& graph, const Mlp& module, TensorId x)
{
    return graph.within(Recomputed::Mlp, [&] { return buildMatricesOf(graph, module, x, Recomputed::MlpActivation); });
}

} // namespace shardtune
