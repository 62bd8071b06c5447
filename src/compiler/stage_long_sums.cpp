#include "compiler/stage_long_sums.h"

#include "compiler/plan.h"
#include "compiler/rewrite.h"
#include "graph/integers.h"

namespace fg {
namespace {

/// The divisor of `length` nearest to `wanted`, within a factor of four; or 0. Multiples of four
/// come first, since they keep vector loads aligned.
int64_t divisor_near(int64_t length, int64_t wanted) {
  for (const int64_t multiple : {4, 1}) {
    for (int64_t distance = 0; distance <= 3 * wanted; ++distance) {
      for (const int64_t divisor : {wanted + distance, wanted - distance}) {
        if (4 * divisor >= wanted && divisor % multiple == 0 && length % divisor == 0)
          return divisor;
      }
    }
  }
  return 0;
}

Tensor staged_reduce(ScalarOp op, const Tensor& x, const Axes& axes, const Target& target) {
  const Shape shape = x.shape();
  Shape result = shape;
  for (const int64_t axis : axes) result[axis] = 1;
  const int64_t terms = shape.elements() / result.elements();
  if (terms == 1) return x;
  const bool strided = shape.range(static_cast<int>(axes[-1]) + 1, shape.rank()).elements() > 1;
  const Target::Staging& staging = strided ? target.strided_sums : target.contiguous_sums;
  const int64_t enough_results = strided ? 1 << 16 : 256;
  if (terms <= staging.longest || result.elements() >= enough_results ||
      shape.rank() == Shape::max_rank) {
    return reduce(op, x, axes);
  }

  // The first stage takes the last reduced axes whole, and a piece of the one before them.
  int cut = axes.rank() - 1;
  int64_t whole = 1;
  while (whole * shape[axes[cut]] <= staging.chunk) whole *= shape[axes[cut--]];
  const int axis = static_cast<int>(axes[cut]);
  const int64_t wanted = staging.chunk / whole;
  const int64_t piece = wanted == 1 ? 1 : divisor_near(shape[axis], wanted);
  if (piece == 0) {
    const int64_t even = shape[axis] / wanted * wanted;
    return map(op, x.dtype(),
               {staged_reduce(op, slice(x, axis, 0, even), axes, target),
                staged_reduce(op, slice(x, axis, even), axes, target)});
  }
  if (piece * whole == terms || piece * whole == 1) return reduce(op, x, axes);

  Axes first{axis + 1};
  for (const int64_t later : axes.range(cut + 1, axes.rank())) first.push_back(later + 1);
  const Shape pieces = shape.range(0, axis)
                           .join({shape[axis] / piece, piece})
                           .join(shape.range(axis + 1, shape.rank()));
  Shape partial = shape.with(axis, shape[axis] / piece);
  for (const int64_t later : axes.range(cut + 1, axes.rank())) partial[later] = 1;
  return staged_reduce(op, reshape(reduce(op, reshape(x, pieces), first), partial), axes, target);
}

Tensor staged_matmul(Node node, const std::vector<Tensor>& inputs, const Target& target) {
  const Shape shape = node.shape;
  const int64_t inner = inputs[0].size(-1);
  const int64_t tiles = shape.range(0, shape.rank() - 2).elements() * ceil_div(shape[-2], 128) *
                        ceil_div(shape[-1], 128);
  const int64_t parts = std::min(target.matmul_tiles / tiles, inner / target.matmul_chunk);
  const int64_t fewest_parts = inner >= 16 * target.matmul_chunk && target.has_matrix_units ? 2 : 3;
  if (parts < fewest_parts || shape.rank() == Shape::max_rank) return emit(node, inputs);
  node.step = round_up(ceil_div(inner, parts), chunk_multiple);
  node.shape = Shape{ceil_div(inner, node.step)}.join(shape);
  return reshape(reduce(ScalarOp::Add, emit(node, inputs), 0), shape);
}

/// Text makes some rows far more frequent than others, and a row's updates are added one by one.
Tensor staged_scatter(const Node& node, const std::vector<Tensor>& inputs) {
  const auto [batch, updates, rows, cols] =
      std::array{node.shape[0], inputs[1].size(1), node.shape[1], node.shape[2]};
  const int64_t wanted = std::max({rows, updates / 64, int64_t{64}});
  const int64_t chunk = updates >= 4 * wanted ? divisor_near(updates, wanted) : 0;
  if (chunk == 0 || chunk == updates) return emit(node, inputs);
  const int64_t parts = updates / chunk;
  const Tensor partial = scatter(reshape(inputs[0], {batch * parts, chunk, cols}),
                                 reshape(inputs[1], {batch * parts, chunk}), rows);
  return sum(reshape(partial, {batch, parts, rows, cols}), 1);
}

}  // namespace

Graph stage_long_sums(const Graph& graph, const Target& target) {
  return rewrite(graph, [&](NodeId, const Node& node, const std::vector<Tensor>& inputs) {
    if (node.op == Op::Reduce) return staged_reduce(node.scalar, inputs[0], node.axes, target);
    if (node.op == Op::Matmul) return staged_matmul(node, inputs, target);
    if (node.op == Op::Scatter && target.stages_scatters) return staged_scatter(node, inputs);
    return emit(node, inputs);
  });
}

}  // namespace fg
