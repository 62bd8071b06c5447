#include "compiler/place.h"

#include "graph/format.h"
#include "graph/integers.h"

namespace fg {
namespace {

class Placer {
 public:
  Placer(const Graph& graph, Plan& plan) : graph_(graph), plan_(plan) {
    result_.places.resize(graph.nodes.size());
    result_.concat_copies.resize(graph.nodes.size());
  }

  Placements run() {
    place_sources();
    for (const NodeId output : graph_.outputs) {
      const Access access =
          new_buffer(plan_, Buffer::Output, graph_[output].elements(), describe(graph_, output));
      plan_.outputs.push_back(access.buffer);
      if (graph_[output].elements() > 0 && !sink(output, access))
        result_.output_copies.push_back({output, access});
    }
    place_updates();
    for (NodeId id = count(graph_.nodes) - 1; id >= 0; --id) {
      if (graph_[id].op == Op::Concat) place_parts(id);
      if (reorders_attention(id)) sink(id, new_temporary(graph_, id, plan_));
    }
    return std::move(result_);
  }

 private:
  void place_sources() {
    for (const int64_t size : graph_.block_sizes) new_buffer(plan_, Buffer::State, size, "state");
    for (const int64_t size : graph_.input_sizes) {
      const std::string name = std::format("input {}", plan_.inputs.size());
      plan_.inputs.push_back(new_buffer(plan_, Buffer::Input, size, name).buffer);
    }
    for (NodeId id = 0; id < count(graph_.nodes); ++id) {
      const Node& node = graph_[id];
      if (node.op == Op::Input) {
        result_.places[id] = Access{plan_.inputs[node.index], row_major({node.elements()})};
        plan_.buffers[plan_.inputs[node.index]].name += " " + to_string(node.shape);
      } else if (node.op == Op::State) {
        result_.places[id] = state_access(graph_, node.index, node.elements());
        plan_.buffers[graph_.states[node.index].block].name = describe(graph_, id);
      } else if (node.op == Op::UpdateSlice) {
        result_.places[id] = result_.places[node.inputs[0]];
      }
    }
  }

  /// State that nothing reads can be written at any time, as an output can.
  void place_updates() {
    std::vector<bool> is_read(graph_.block_sizes.size());
    for (const Node& node : graph_.nodes) {
      if (node.op == Op::State) is_read[graph_.states[node.index].block] = true;
    }
    for (const Update& update : graph_.updates) {
      const int64_t size = graph_[update.value].elements();
      const Node& value = graph_[update.value];
      if (size == 0 ||
          (value.op == Op::UpdateSlice && graph_[value.inputs[0]].index == update.state))
        continue;
      const Access access = state_access(graph_, update.state, size);
      if (is_read[access.buffer] || !sink(update.value, access)) result_.updates.push_back(update);
    }
  }

  /// Merging the heads of attention's output.
  bool reorders_attention(NodeId id) const {
    if (graph_[id].op != Op::Reshape) return false;
    const Node& source = graph_[graph_[id].inputs[0]];
    return source.op == Op::Permute && graph_[source.inputs[0]].op == Op::Result;
  }

  /// Has the node that computes `id` write to `access`, if it can and is not yet spoken for.
  bool sink(NodeId id, const Access& access, int depth = 0) {
    const Node& node = graph_[id];
    if (depth == deepest_views) return false;
    if (node.op == Op::Reshape) return sink(node.inputs[0], access, depth + 1);
    if (node.op == Op::Permute) {
      const std::optional<Layout> permuted = compose(access.layout, row_major(node.shape));
      if (!permuted) return false;
      Layout original = *permuted;
      for (int axis = 0; axis < node.axes.rank(); ++axis)
        original.axes[node.axes[axis]] = permuted->axes[axis];
      return sink(node.inputs[0], {access.buffer, flattened(original)}, depth + 1);
    }
    const bool computed = !is_view(node.op) && node.op != Op::Constant && node.op != Op::Iota;
    if (!computed || result_.places[id] || !as_plain_tensor(access, node.shape)) return false;
    result_.places[id] = access;
    return true;
  }

  void place_parts(NodeId id) {
    const Node& node = graph_[id];
    std::optional<Access>& place = result_.places[id];
    if (!place) place = new_temporary(graph_, id, plan_);
    const Access whole = as_plain_tensor(*place, node.shape).value();
    const int64_t stride = innermost(whole.layout.axes[node.axis]).stride;
    Layout layout = whole.layout;
    for (const NodeId part : node.inputs) {
      const int64_t size = graph_[part].shape[node.axis];
      layout.axes[node.axis] = {{size, stride}};
      const Access access{whole.buffer, flattened(layout)};
      if (!sink(part, access)) result_.concat_copies[id].push_back({part, access});
      layout.offset += size * stride;
    }
  }

  const Graph& graph_;
  Plan& plan_;
  Placements result_;
};

}  // namespace

Placements place(const Graph& graph, Plan& plan) { return Placer(graph, plan).run(); }

Access new_buffer(Plan& plan, Buffer::Role role, int64_t size, std::string name) {
  plan.buffers.push_back({role, size, std::move(name)});
  return {count(plan.buffers) - 1, row_major({size})};
}

Access new_temporary(const Graph& graph, NodeId id, Plan& plan) {
  return new_buffer(plan, Buffer::Temporary, graph[id].elements(), describe(graph, id));
}

Access state_access(const Graph& graph, int64_t state, int64_t size) {
  return {graph.states[state].block, {graph.states[state].offset, row_major({size}).axes}};
}

std::optional<Access> as_plain_tensor(const Access& access, const Shape& shape) {
  const std::optional<Layout> layout = compose(access.layout, row_major(shape));
  if (!layout) return std::nullopt;
  const std::vector<Axis>& axes = layout->axes;
  if (std::ranges::any_of(axes, [](const Axis& axis) { return axis.size() > 1; }))
    return std::nullopt;
  if (!axes.empty() && !axes.back().empty() && axes.back()[0].stride != 1) return std::nullopt;
  return Access{access.buffer, *layout};
}

}  // namespace fg
