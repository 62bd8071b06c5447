#include "compiler/expand_top_k.h"

#include <cmath>

#include "compiler/rewrite.h"

namespace fg {
namespace {

/// Whether, in top_k's order, the first key and position come after the second.
Tensor comes_after(const Tensor& key, const Tensor& position, const Tensor& other_key,
                   const Tensor& other_position) {
  return where(position > other_position, key <= other_key, key < other_key);
}

/// k passes over each row.
Tensor largest_one_by_one(const Tensor& keys, int64_t k) {
  const Tensor positions = arange(keys.size(-1));
  const Tensor least = full({}, identity_of(ScalarOp::Max, keys.dtype()),
                            keys.dtype() == DType::f32 ? DType::f32 : DType::i32);
  Tensor is_left = Operand(true);
  std::vector<Tensor> found;
  while (std::ssize(found) < k) {
    const Tensor largest = max(where(is_left, keys, least), -1, true);
    found.push_back(min(where(is_left & (keys == largest), positions, keys.size(-1)), -1, true));
    is_left = comes_after(keys, positions, largest, found.back());
  }
  return concat(found, -1);
}

/// Compares all pairs, in two kernels however large k is.
Tensor largest_by_rank(const Tensor& keys, int64_t k) {
  const Tensor positions = arange(keys.size(-1));
  const Tensor ranks = sum(
      comes_after(unsqueeze(keys, -1), unsqueeze(positions, -1), unsqueeze(keys, -2), positions),
      -1);
  return sum(where(unsqueeze(ranks, -2) == unsqueeze(arange(k), -1), positions, 0), -1);
}

}  // namespace

Graph expand_top_k(const Graph& graph) {
  return rewrite(graph, [](NodeId, const Node& node, const std::vector<Tensor>& inputs) {
    if (node.op != Op::TopK) return emit(node, inputs);
    const Tensor& rows = inputs[0];
    const Tensor keys = rows.dtype() == DType::f32 ? where(is_nan(rows), INFINITY, rows) : rows;
    const int64_t k = node.shape[-1];
    const bool pairs_fit = rows.shape().elements() * rows.size(-1) <= INT32_MAX;
    return k > 4 && 16 * k > rows.size(-1) && pairs_fit ? largest_by_rank(keys, k)
                                                        : largest_one_by_one(keys, k);
  });
}

}  // namespace fg
