#include "graph/graph.h"

#include "graph/format.h"
#include "graph/integers.h"

namespace fg {
namespace {

std::string op_name(const Graph& graph, const Node& node) {
  constexpr std::array names = {
      "input",     "state",          "constant", "iota",    "map",   "reduce",  "cumsum",
      "top_k",     "all_reduce",     "reshape",  "permute", "slice", "windows", "broadcast",
      "concat",    "matmul",         "gather",   "scatter", "bag",   "unbag",   "update_slice",
      "attention", "attention_grad", "result"};
  if (node.op == Op::Map) return std::string(info(node.scalar).name);
  if (node.op == Op::Reduce) return std::format("reduce_{}", info(node.scalar).name);
  if (node.op == Op::State) return std::format("'{}'", graph.states[node.index].name);
  return names.at(static_cast<size_t>(node.op));
}

std::string attributes(const Node& node) {
  switch (node.op) {
    case Op::Input:
    case Op::Result:
      return std::format(" #{}", node.index);
    case Op::Constant:
      return std::format(" {:g}", node.value);
    case Op::Reduce:
    case Op::Permute:
      return std::format(" axes={}", node.axes);
    case Op::Scan:
    case Op::Concat:
    case Op::UpdateSlice:
      return std::format(" axis={}", node.axis);
    case Op::Windows:
    case Op::Slice:
      return std::format(" axis={} start={} step={}", node.axis, node.index, node.step);
    case Op::Attention:
    case Op::AttentionGrad:
      return std::format(" causal={} scale={:g} dropout={:g}", node.attention.causal,
                         node.attention.scale, node.attention.dropout);
    default:
      return "";
  }
}

}  // namespace

NodeId view_source(const Graph& graph, NodeId id) {
  while (is_view(graph[id].op)) id = graph[id].inputs[0];
  return id;
}

std::vector<Shape> result_shapes(const Graph& graph, const Node& node) {
  const Shape& query = graph[node.inputs[AttentionInput::Query]].shape;
  const Shape& key = graph[node.inputs[AttentionInput::Key]].shape;
  if (node.op == Op::Attention) return {query, query.with(-1, 1)};
  return {query, key, key};
}

std::string to_string(const CallSite& site) {
  if (site.line() == 0) return "";
  const std::string_view path = site.file_name();
  return std::format("{}:{}", path.substr(path.find_last_of("/\\") + 1), site.line());
}

std::string describe(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  std::string text = std::format("{} {}", op_name(graph, node), node.shape);
  if (node.site.line() != 0) text += " at " + to_string(node.site);
  return text;
}

std::string to_string(const Graph& graph) {
  std::string text;
  for (NodeId id = 0; id < count(graph.nodes); ++id) {
    const Node& node = graph[id];
    text += std::format("%{}: {}{} = {}", id, node.dtype, node.shape, op_name(graph, node));
    for (const NodeId input : node.inputs) text += std::format(" %{}", input);
    text += attributes(node) + "\n";
  }
  for (const Update& update : graph.updates) {
    text += std::format("'{}' <- %{}\n", graph.states[update.state].name, update.value);
  }
  for (const NodeId output : graph.outputs) text += std::format("return %{}\n", output);
  return text;
}

}  // namespace fg
