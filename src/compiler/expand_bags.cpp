#include "compiler/expand_bags.h"

#include "compiler/rewrite.h"

namespace fg {

Graph expand_bags(const Graph& graph) {
  return rewrite(graph, [](NodeId, const Node& node, const std::vector<Tensor>& inputs) {
    if (node.op != Op::Bag && node.op != Op::Unbag) return emit(node, inputs);
    const Tensor& ids = inputs[1];
    const Tensor weights = unsqueeze(inputs[2], 2);
    if (node.op == Op::Bag) return sum(gather_rows(inputs[0], ids) * weights, 1);
    // A row's updates are added one by one, so padding is spread over all rows.
    const Tensor position = cast(iota(ids.shape()), DType::f32);
    const Tensor anywhere =
        cast(position - floor(position / node.shape[0]) * node.shape[0], DType::i32);
    const Tensor targets = reshape(where(inputs[2] == 0, anywhere, ids), {1, -1});
    return squeeze(scatter(reshape(unsqueeze(inputs[0], 1) * weights, {1, -1, node.shape[1]}),
                           targets, node.shape[0]),
                   0);
  });
}

}  // namespace fg
