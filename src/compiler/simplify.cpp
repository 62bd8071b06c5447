#include "compiler/simplify.h"

#include <bit>
#include <cmath>
#include <map>
#include <tuple>

#include "compiler/rewrite.h"
#include "graph/integers.h"

namespace fg {
namespace {

const Node& node_of(const Tensor& x) { return Trace::node(x); }

Tensor input_of(const Tensor& x, int position = 0) {
  return Trace::current().tensor(node_of(x).inputs[position]);
}

bool is_constant(const Tensor& x) { return node_of(x).op == Op::Constant; }

bool equals(const Tensor& x, double value) { return is_constant(x) && node_of(x).value == value; }

bool is_empty(const Tensor& x) { return x.shape().elements() == 0; }

bool swaps_last_two(const Axes& order) {
  const int rank = order.rank();
  return rank >= 2 && order[-1] == rank - 2 && order[-2] == rank - 1 &&
         std::ranges::is_sorted(order.range(0, rank - 1));
}

/// Whether a permutation moves only axes of size 1.
bool keeps_order(const Node& permute) {
  Axes moving;
  for (int axis = 0; axis < permute.shape.rank(); ++axis) {
    if (permute.shape[axis] != 1) moving.push_back(permute.axes[axis]);
  }
  return std::ranges::is_sorted(moving);
}

class Simplifier {
 public:
  Simplifier(const Graph& graph, Simplification level)
      : graph_(graph), uses_(count_uses(graph)), full_(level == Simplification::Full) {}

  Tensor replace(NodeId id, const Node& node, const std::vector<Tensor>& inputs) {
    // (a b)^T = b^T a^T: operands are read transposed for free, but a transposed store is slow.
    if (full_ && node.op == Op::Permute && swaps_last_two(node.axes) &&
        node_of(inputs[0]).op == Op::Matmul && uses_[graph_[id].inputs[0]] == 1) {
      const auto transposed = [&](int operand) {
        const Tensor x = input_of(inputs[0], operand);
        Node permute = node;
        permute.shape = x.shape().with(-1, x.size(-2)).with(-2, x.size(-1));
        return build(permute, {x});
      };
      return build({.op = Op::Matmul, .dtype = node.dtype, .shape = node.shape},
                   {transposed(1), transposed(0)});
    }
    // A single column would leave all but one lane of a tile empty.
    if (full_ && node.op == Op::Matmul && node.shape[-1] == 1 && !is_empty(inputs[0])) {
      const Tensor row = reshaped(inputs[1], inputs[0].shape().with(-2, 1));
      const Tensor rows =
          build({.op = Op::Broadcast, .dtype = node.dtype, .shape = inputs[0].shape()}, {row});
      const Tensor terms = build(
          {.op = Op::Map, .dtype = node.dtype, .shape = rows.shape(), .scalar = ScalarOp::Mul},
          {inputs[0], rows});
      return build({.op = Op::Reduce,
                    .dtype = node.dtype,
                    .shape = node.shape,
                    .axes = node.shape.rank() - 1},
                   {terms});
    }
    return build(node, inputs);
  }

 private:
  Tensor build(const Node& node, std::vector<Tensor> inputs) {
    if (node.op == Op::Concat) std::erase_if(inputs, is_empty);
    Tensor simpler = without_kernel(node, inputs);
    if (!simpler.defined() && full_)
      simpler = node.op == Op::Map ? by_algebra(node, inputs) : by_merging_views(node, inputs);
    return simpler.defined() ? simpler : intern(node, inputs);
  }

  Tensor constant_like(const Node& node, double value) {
    return intern({.op = Op::Constant,
                   .dtype = node.dtype,
                   .shape = node.shape,
                   .value = representable(value, node.dtype)},
                  {});
  }

  Tensor reshaped(const Tensor& x, const Shape& shape) {
    return build({.op = Op::Reshape, .dtype = x.dtype(), .shape = shape}, {x});
  }

  /// Nodes that need no work at run time.
  Tensor without_kernel(const Node& node, const std::vector<Tensor>& in) {
    if (node.elements() == 0) return constant_like(node, 0);
    if (node.op == Op::Constant) return constant_like(node, node.value);
    if (is_view(node.op) && is_constant(in[0])) return constant_like(node, node_of(in[0]).value);
    if (node.op == Op::Map && node.scalar == ScalarOp::Detach) return in[0];
    if (node.op == Op::Map && std::ranges::all_of(in, is_constant)) return fold(node, in);
    if (node.op == Op::Reduce && in[0].shape() == node.shape) return in[0];
    const bool is_sum = node.op == Op::Reduce || node.op == Op::Matmul || node.op == Op::Scatter;
    if (is_sum && is_empty(in[0])) return constant_like(node, 0);
    return {};
  }

  Tensor fold(const Node& node, const std::vector<Tensor>& in) {
    std::array<double, 3> values{};
    for (int i = 0; i < count(in); ++i) values.at(i) = node_of(in[i]).value;
    if (node.scalar == ScalarOp::Mul && node.dtype == DType::i32) {  // a double would round it
      return constant_like(node, static_cast<int32_t>(static_cast<int64_t>(values[0]) *
                                                      static_cast<int64_t>(values[1])));
    }
    return constant_like(node, info(node.scalar).fold(values[0], values[1], values[2]));
  }

  Tensor by_algebra(const Node& node, std::vector<Tensor>& in) {
    using enum ScalarOp;
    const ScalarOp op = node.scalar;
    if ((op == Add || op == Mul) && is_constant(in[0])) std::swap(in[0], in[1]);
    if ((op == Add || op == Sub) && equals(in[1], 0)) return in[0];
    if (op == Mul && equals(in[1], 1)) return in[0];
    if (op == Select && is_constant(in[0])) return equals(in[0], 0) ? in[2] : in[1];

    const auto with_op = [&](ScalarOp other, const std::vector<Tensor>& operands) {
      Node changed = node;
      changed.scalar = other;
      return build(changed, operands);
    };
    const auto negated = [](const Tensor& x) {
      return node_of(x).op == Op::Map && node_of(x).scalar == Neg;
    };
    if (op == Neg && negated(in[0])) return input_of(in[0]);
    if (op == Add && negated(in[1])) return with_op(Sub, {in[0], input_of(in[1])});
    if (op == Div && is_constant(in[1])) {
      // Only a power of two has an exact reciprocal.
      const double divisor = node_of(in[1]).value;
      int exponent = 0;
      if (std::abs(std::frexp(divisor, &exponent)) == 0.5 && std::abs(exponent) < 100) {
        return with_op(Mul, {in[0], constant_like(node, 1 / divisor)});
      }
    }
    return {};
  }

  Tensor by_merging_views(const Node& node, const std::vector<Tensor>& in) {
    if (node.op == Op::Concat && in.size() == 1) return in[0];
    if (!is_view(node.op)) return {};
    const Tensor& x = in[0];
    if (node.op == Op::Windows && node.elements() == x.shape().elements() &&
        node.step == node.shape[node.axis + 1])
      return reshaped(x, node.shape);
    if (node.op == Op::Permute && keeps_order(node)) return reshaped(x, node.shape);
    if (node.op != Op::Permute && node.shape == x.shape() && node.step == 1) return x;
    if (node.op != node_of(x).op || node.op == Op::Slice || node.op == Op::Windows) return {};
    Node merged = node;
    for (int axis = 0; axis < node.axes.rank(); ++axis)
      merged.axes[axis] = node_of(x).axes[node.axes[axis]];
    return build(merged, {input_of(x)});
  }

  /// The node, or an equal one that is there already.
  Tensor intern(const Node& node, const std::vector<Tensor>& inputs) {
    if (!full_ && node.op != Op::Result) return emit(node, inputs);  // a result has one home
    std::vector<NodeId> ids;
    ids.reserve(inputs.size());
    for (const Tensor& input : inputs) ids.push_back(Trace::current().id(input));
    Tensor& known =
        known_[{ids, node.op, node.scalar, node.dtype, node.shape, node.axes, node.axis, node.index,
                node.step, std::bit_cast<uint64_t>(node.value), node.attention.causal,
                node.attention.scale, node.attention.dropout, node.is_repeated}];
    if (!known.defined()) known = emit(node, inputs);
    return known;
  }

  using Key = std::tuple<std::vector<NodeId>, Op, ScalarOp, DType, Shape, Shape, int, int64_t,
                         int64_t, uint64_t, bool, double, double, bool>;

  const Graph& graph_;
  std::vector<int> uses_;
  bool full_;
  std::map<Key, Tensor> known_;
};

}  // namespace

Graph simplify(const Graph& graph, Simplification level) {
  Simplifier simplifier(graph, level);
  return rewrite(graph, std::bind_front(&Simplifier::replace, &simplifier));
}

}  // namespace fg
