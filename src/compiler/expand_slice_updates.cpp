#include "compiler/expand_slice_updates.h"

#include "compiler/rewrite.h"

namespace fg {

Graph expand_slice_updates(const Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  std::vector<int> block_uses(graph.block_sizes.size());
  for (NodeId id = 0; id < count(graph.nodes); ++id) {
    if (graph[id].op == Op::State) block_uses[graph.states[graph[id].index].block] += uses[id];
  }
  std::vector<bool> in_place(graph.nodes.size());
  for (const auto& [state, value] : graph.updates) {
    if (graph[value].op != Op::UpdateSlice) continue;
    const Node& old = graph[graph[value].inputs[0]];
    if (old.op == Op::State && old.index == state && block_uses[graph.states[state].block] == 1)
      in_place[value] = true;
  }

  return rewrite(graph, [&](NodeId id, const Node& node, const std::vector<Tensor>& inputs) {
    if (node.op != Op::UpdateSlice || in_place[id]) return emit(node, inputs);
    const auto [x, update, start] = std::tie(inputs[0], inputs[1], inputs[2]);
    const Tensor offset = positions_along(x, node.axis) - start;
    return where((offset >= 0) & (offset < update.size(node.axis)),
                 gather_along(update, node.axis, -start, x.size(node.axis)), x);
  });
}

}  // namespace fg
