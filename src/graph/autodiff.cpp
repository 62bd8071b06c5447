// Reverse-mode differentiation: appends to the graph the nodes that compute a gradient.
#include <numeric>
#include "graph/integers.h"

#include "graph/primitives.h"
#include "graph/sorting.h"

namespace fg {
namespace {

/// The terms of one node's gradient. Terms that cover only a range of one axis are kept apart, so
/// that the gradient of a split is one concat and not a sum of padded tensors.
class GradientSum {
 public:
  bool empty() const { return !whole_.defined() && ranges_.empty(); }

  void add(const Tensor& term) { whole_ = whole_.defined() ? whole_ + term : term; }
  void add_range(int axis, int64_t start, const Tensor& term) {
    ranges_.push_back({axis, start, term});
  }

  Tensor total(const Shape& shape) {
    sort_by(ranges_, [](const Range& r) { return std::pair(r.axis, r.start); });
    while (!ranges_.empty()) add(join_disjoint_ranges(shape));
    return whole_.defined() ? whole_ : zeros(shape);
  }

 private:
  struct Range {
    int axis;
    int64_t start;
    Tensor term;
  };

  Tensor join_disjoint_ranges(const Shape& shape) {
    const int axis = ranges_.front().axis;
    std::vector<Tensor> parts;
    std::vector<Range> left_over;
    int64_t end = 0;
    for (const Range& range : ranges_) {
      if (range.axis != axis || range.start < end) {
        left_over.push_back(range);
        continue;
      }
      parts.push_back(zeros(shape.with(axis, range.start - end)));
      parts.push_back(range.term);
      end = range.start + range.term.size(axis);
    }
    parts.push_back(zeros(shape.with(axis, shape[axis] - end)));
    ranges_ = std::move(left_over);
    return concat(parts, axis);
  }

  Tensor whole_;
  std::vector<Range> ranges_;
};

/// Puts `gap` zeros between neighbours along `axis`.
Tensor dilate(const Tensor& x, int axis, int64_t gap) {
  if (gap == 0) return x;
  const int64_t length = x.size(axis) * (gap + 1);
  const Tensor spaced =
      reshape(pad(unsqueeze(x, axis + 1), axis + 1, 0, gap), x.shape().with(axis, length));
  return slice(spaced, axis, 0, length - gap);
}

class Backward {
 public:
  Backward(NodeId result, const std::vector<Tensor>& inputs)
      : needed_(trace_.graph.nodes.size()), sums_(needed_.size()), values_(needed_.size()) {
    std::iota(values_.begin(), values_.end(), 0);
    for (const Tensor& input : inputs) needed_[trace_.id(input)] = true;
    for (NodeId id = 0; id <= result; ++id) {
      const Node& node = trace_.graph[id];
      const auto custom = trace_.custom_gradients.find(id);
      const std::vector<NodeId>& sources =
          custom == trace_.custom_gradients.end() ? node.inputs : custom->second.inputs;
      needed_[id] = needed_[id] ||
                    (node.dtype == DType::f32 &&
                     std::ranges::any_of(sources, [&](NodeId input) { return needed_[input]; }));
    }
    const CallSite caller = trace_.site;
    sums_[result].add(full(trace_.graph[result].shape, 1));
    for (NodeId id = result; id >= 0; --id) {
      if (!needed_[id] || sums_[id].empty()) continue;
      if (const auto range = trace_.recomputed.find(id); range != trace_.recomputed.end())
        repeat(range->second, id);
      const Node node = trace_.graph[id];  // a copy, since the graph grows
      trace_.site = node.site;
      propagate(id, node, sums_[id].total(node.shape));
    }
    trace_.site = caller;
  }

  Tensor gradient(const Tensor& x) { return sums_[trace_.id(x)].total(x.shape()); }

 private:
  /// Adds the term that `make` builds to the gradient of `input`, if anyone needs that.
  void send(NodeId input, const auto& make) {
    if (needed_[input]) sums_[input].add(make());
  }

  Tensor value(NodeId id) const { return trace_.tensor(values_[id]); }

  Tensor input(const Node& node, int position) const {
    return position < count(node.inputs) ? value(node.inputs[position]) : Tensor();
  }

  /// Computes these nodes again, for the gradients to use in place of the first results.
  void repeat(NodeId first, NodeId last) {
    for (NodeId id = first; id <= last; ++id) {
      Node node = trace_.graph[id];
      if (node.inputs.empty()) continue;
      node.is_repeated = node.dtype == DType::f32;
      trace_.site = node.site;
      const std::vector<Tensor> inputs = tensors(std::exchange(node.inputs, {}));
      values_[id] = trace_.id(emit(node, inputs));
      // For a second derivative.
      if (const auto custom = trace_.custom_gradients.find(id);
          custom != trace_.custom_gradients.end()) {
        CustomGradient copy = custom->second;
        for (NodeId& input : copy.inputs) input = values_[input];
        trace_.custom_gradients.emplace(values_[id], std::move(copy));
      }
    }
  }

  /// Passes `g`, the gradient of a node, on to its inputs.
  void propagate(NodeId id, const Node& node, const Tensor& g) {
    if (const auto custom = trace_.custom_gradients.find(id);
        custom != trace_.custom_gradients.end())
      return through_rule(custom->second, g);
    const Tensor x = input(node, 0);
    const Tensor y = value(id);
    const auto to_x = [&](const auto& make) { send(node.inputs[0], make); };
    switch (node.op) {
      case Op::Input:
      case Op::State:
      case Op::Constant:
      case Op::Iota:
      case Op::TopK:
      case Op::Attention:  // reached through its Result
      case Op::AttentionGrad:
        return;
      case Op::Map:
        return through_map(node, {x, input(node, 1), input(node, 2), y, g});
      case Op::Reduce:
        return to_x([&] {
          if (node.scalar == ScalarOp::Add) return broadcast_to(g, x.shape());
          const Tensor chosen = x == y;  // ties share the gradient
          return where(chosen, g / sum(chosen, node.axes, true), 0);
        });
      case Op::AllReduce:
        return to_x([&] { return sum_over_ranks(g); });
      case Op::Scan:
        return to_x([&] { return flip(cumsum(flip(g, node.axis), node.axis), node.axis); });
      case Op::Reshape:
        return to_x([&] { return reshape(g, x.shape()); });
      case Op::Permute:
        return to_x([&] { return permute(g, inverse_of(node.axes)); });
      case Op::Windows:
        return through_windows(node, g);
      case Op::Slice:
        return through_slice(node, g);
      case Op::Broadcast:
        return to_x([&] {
          Axes repeated;
          for (int axis = 0; axis < x.rank(); ++axis) {
            if (x.size(axis) != node.shape[axis]) repeated.push_back(axis);
          }
          return reduce(ScalarOp::Add, g, repeated);
        });
      case Op::Concat:
        return through_concat(node, g);
      case Op::Matmul:
        to_x([&] { return matmul(g, swap_axes(input(node, 1), -1, -2)); });
        return send(node.inputs[1], [&] { return matmul(swap_axes(x, -1, -2), g); });
      case Op::Gather:
        return to_x([&] { return scatter(g, input(node, 1), x.size(1)); });
      case Op::Scatter:
        return to_x([&] { return gather(g, input(node, 1)); });
      case Op::Bag:
      case Op::Unbag:
        return through_bag(node, g);
      case Op::UpdateSlice:
        return through_update(node, g);
      case Op::Result:
        return through_attention(Node(trace_.graph[node.inputs[0]]), x, y, g);
    }
  }

  void through_map(const Node& node, const DerivativeInputs& values) {
    if (node.scalar == ScalarOp::Mul && node.inputs[0] == node.inputs[1]) {
      return send(node.inputs[0], [&] { return values.g * 2 * values.a; });
    }
    for (int operand = 0; operand < count(node.inputs); ++operand) {
      if (const auto derivative = info(node.scalar).derivative.at(operand)) {
        send(node.inputs[operand], [&] { return derivative(values); });
      }
    }
  }

  void through_slice(const Node& node, const Tensor& g) {
    if (!needed_[node.inputs[0]] || node.elements() == 0) return;
    const int64_t last = node.index + (node.shape[node.axis] - 1) * node.step;
    const Tensor ascending = node.step < 0 ? flip(g, node.axis) : g;
    sums_[node.inputs[0]].add_range(node.axis, std::min(node.index, last),
                                    dilate(ascending, node.axis, std::abs(node.step) - 1));
  }

  /// Pieces of `step` elements, one from each window, lie end to end in the input.
  void through_windows(const Node& node, const Tensor& g) {
    if (!needed_[node.inputs[0]]) return;
    const Shape whole = trace_.graph[node.inputs[0]].shape;
    const int axis = node.axis;
    for (int64_t start = 0; start < node.shape[axis + 1]; start += node.step) {
      const Tensor pieces = slice(g, axis + 1, start, start + node.step);
      const int64_t gap = node.step - pieces.size(axis + 1);
      const int64_t length = node.shape[axis] * node.step;
      const Tensor joined = reshape(pad(pieces, axis + 1, 0, gap), whole.with(axis, length));
      sums_[node.inputs[0]].add_range(axis, start, slice(joined, axis, 0, length - gap));
    }
  }

  std::vector<Tensor> tensors(const std::vector<NodeId>& ids) const {
    std::vector<Tensor> result(ids.size());
    std::ranges::transform(ids, result.begin(), [&](NodeId id) { return value(id); });
    return result;
  }

  void through_rule(const CustomGradient& custom, const Tensor& g) {
    const std::vector<Tensor> inputs = tensors(custom.inputs);
    for (size_t i = 0; const Tensor& gradient : custom.rule(inputs, g)) {
      if (i == inputs.size() || gradient.shape() != inputs[i].shape())
        fail("with_gradient", "gradient {}, of shape {}, fits no input", i, gradient.shape());
      send(custom.inputs[i++], [&] { return gradient; });
    }
  }

  void through_bag(const Node& node, const Tensor& g) {
    const bool is_bag = node.op == Op::Bag;
    const Tensor x = input(node, 0);
    send(node.inputs[0], [&] {
      return emit({.op = is_bag ? Op::Unbag : Op::Bag, .dtype = node.dtype, .shape = x.shape()},
                  {g, input(node, 1), input(node, 2)});
    });
    send(node.inputs[2], [&] {
      return sum(gather_rows(is_bag ? x : g, input(node, 1)) * unsqueeze(is_bag ? g : x, 1), 2);
    });
  }

  void through_update(const Node& node, const Tensor& g) {
    const Shape update = input(node, 1).shape();
    const Tensor start = input(node, 2);
    send(node.inputs[0], [&] {
      return emit({.op = node.op, .dtype = node.dtype, .shape = node.shape, .axis = node.axis},
                  {g, zeros(update), start});
    });
    send(node.inputs[1], [&] { return gather_along(g, node.axis, start, update[node.axis]); });
  }

  void through_concat(const Node& node, const Tensor& g) {
    int64_t start = 0;
    for (const NodeId part : node.inputs) {
      const int64_t size = trace_.graph[part].shape[node.axis];
      send(part, [&] { return strided_slice(g, node.axis, start, size); });
      start += size;
    }
  }

  void through_attention(const Node& node, const Tensor& attention, const Tensor& y,
                         const Tensor& g) {
    if (node.op == Op::AttentionGrad) {
      fail("grad",
           "attention has no second derivative; write it with matmul and softmax to get one");
    }
    std::vector<Tensor> inputs = tensors(node.inputs);
    inputs.insert(inputs.end(), {results_of(attention)[1], sum(g * y, -1, true), g});
    const std::vector<Tensor> gradients = results_of(emit({.op = Op::AttentionGrad,
                                                           .dtype = DType::f32,
                                                           .shape = node.shape,
                                                           .attention = node.attention},
                                                          inputs));
    for (int operand = 0; operand < count(gradients); ++operand) {
      send(node.inputs[operand], [&] { return gradients[operand]; });
    }
  }

  Trace& trace_ = Trace::current();
  std::vector<bool> needed_;  // whether the node depends on one of the inputs
  std::vector<GradientSum> sums_;
  std::vector<NodeId> values_;  // the node itself, or its repetition
};

}  // namespace

Tensor with_gradient(const Operand& y, const std::vector<Tensor>& inputs, GradientRule rule) {
  Trace& trace = Trace::current();
  CustomGradient custom{{}, std::move(rule)};
  for (const Tensor& input : inputs) custom.inputs.push_back(trace.id(input));
  Tensor result = stop_gradient(y);
  trace.custom_gradients.emplace(trace.id(result), std::move(custom));
  return result;
}

Tensor recompute(const std::function<Tensor()>& part) {
  Trace& trace = Trace::current();
  const NodeId first = count(trace.graph.nodes);
  Tensor result = part();
  if (trace.id(result) >= first) trace.recomputed[trace.id(result)] = first;
  return result;
}

std::vector<Tensor> grad(const Operand& y, const std::vector<Tensor>& inputs) {
  require_dtype("grad", "the result", y, DType::f32);
  if (y.shape().elements() != 1) {
    fail("grad", "the result must be one number, not {}; take its sum or mean", y.shape());
  }
  for (const Tensor& input : inputs) require_dtype("grad", "an input", input, DType::f32);
  Backward backward(Trace::current().id(y), inputs);
  std::vector<Tensor> gradients;
  gradients.reserve(inputs.size());
  for (const Tensor& input : inputs) gradients.push_back(backward.gradient(input));
  return gradients;
}

}  // namespace fg
