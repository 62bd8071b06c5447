#include "compiler/sink_permutes.h"

#include "compiler/rewrite.h"

namespace fg {
namespace {

/// Whether `x` is a permute of something that a kernel computes.
bool permutes_a_result(const Tensor& x) {
  const Graph& graph = Trace::current().graph;
  const Node& node = Trace::node(x);
  return node.op == Op::Permute && !graph[view_source(graph, node.inputs[0])].inputs.empty();
}

}  // namespace

Graph sink_permutes(const Graph& graph) {
  return rewrite(graph, [](NodeId, const Node& node, std::vector<Tensor> inputs) {
    if (node.op != Op::Map) return emit(node, inputs);
    const auto leader = std::ranges::find_if(inputs, permutes_a_result);
    if (leader == inputs.end()) return emit(node, inputs);
    const Axes order = Trace::node(*leader).axes;
    for (Tensor& input : inputs) input = permute(input, inverse_of(order));
    Node moved = node;
    moved.shape = inputs[0].shape();
    return permute(emit(moved, inputs), order);
  });
}

}  // namespace fg
