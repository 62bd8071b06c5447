#include "compiler/align_matmuls.h"

#include "compiler/rewrite.h"
#include "graph/integers.h"

namespace fg {
namespace {

constexpr int64_t piece = 8;
constexpr int64_t least_products = 1 << 28;

bool is_permuted(const Tensor& x) { return Trace::node(x).op == Op::Permute; }

/// Whether neighbours along `axis` are neighbours in memory.
bool runs_along(const Tensor& x, int axis) {
  return (is_permuted(x) ? Trace::node(x).axes[axis] : axis) == x.rank() - 1;
}

/// Padding would store every patch of a convolution.
bool is_enlarged(const Tensor& x) {
  const Graph& graph = Trace::current().graph;
  return x.shape().elements() > graph[view_source(graph, Trace::current().id(x))].elements();
}

/// Below any permute, so that a tensor and its transpose share their padded form.
Tensor padded(const Tensor& x, int axis) {
  const int64_t size = x.size(axis);
  // A long line can afford to start where a line of the cache does.
  if (!is_permuted(x)) return pad(x, axis, 0, round_up(size, size > 1024 ? 64 : piece) - size);
  const Node node = Trace::node(x);
  return permute(padded(Trace::current().tensor(node.inputs[0]), static_cast<int>(node.axes[axis])),
                 node.axes);
}

Tensor aligned(Node node, Tensor a, Tensor b) {
  const Shape shape = node.shape;
  const int rows = shape.rank() - 2;
  const int cols = rows + 1;
  const auto is_ragged = [](const Tensor& x, int axis) {
    return x.size(axis) > piece && x.size(axis) % piece != 0;
  };
  const bool pads_terms = is_ragged(a, cols) && (runs_along(a, cols) || runs_along(b, rows));
  if (is_ragged(a, rows) && runs_along(a, rows)) a = padded(a, rows);
  if (is_ragged(b, cols)) b = padded(b, cols);
  if (pads_terms) {
    a = padded(a, cols);
    b = padded(b, rows);
  }
  node.shape = a.shape().with(cols, b.size(cols));
  return slice(slice(emit(node, {a, b}), rows, 0, shape[rows]), cols, 0, shape[cols]);
}

}  // namespace

Graph align_matmuls(const Graph& graph) {
  return rewrite(graph, [](NodeId, const Node& node, const std::vector<Tensor>& inputs) {
    const bool suits = node.op == Op::Matmul &&
                       node.elements() * inputs[0].size(-1) >= least_products &&
                       std::ranges::none_of(inputs, is_enlarged);
    return suits ? aligned(node, inputs[0], inputs[1]) : emit(node, inputs);
  });
}

}  // namespace fg
