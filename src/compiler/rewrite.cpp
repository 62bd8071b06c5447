#include "compiler/rewrite.h"

#include <utility>

#include "graph/integers.h"

namespace fg {
namespace {

Graph rebuild(const Graph& graph, const Rewriter& replace) {
  const TraceScope trace;
  trace->graph = graph;
  trace->graph.nodes.clear();
  const std::vector<int> uses = count_uses(graph);
  std::vector<Tensor> replacements(graph.nodes.size());
  for (NodeId id = 0; id < count(graph.nodes); ++id) {
    if (uses[id] == 0) continue;
    Node node = graph[id];
    std::vector<Tensor> inputs;
    for (const NodeId input : std::exchange(node.inputs, {})) inputs.push_back(replacements[input]);
    trace->site = node.site;
    replacements[id] = replace(id, node, inputs);
  }
  for (NodeId& output : trace->graph.outputs) output = trace->id(replacements[output]);
  for (Update& update : trace->graph.updates) update.value = trace->id(replacements[update.value]);
  return std::move(trace->graph);
}

}  // namespace

std::vector<int> count_uses(const Graph& graph) {
  std::vector<int> uses(graph.nodes.size());
  for (const NodeId output : graph.outputs) ++uses[output];
  for (const Update& update : graph.updates) ++uses[update.value];
  for (NodeId id = count(graph.nodes) - 1; id >= 0; --id) {
    if (uses[id] == 0) continue;
    for (const NodeId input : graph[id].inputs) ++uses[input];
  }
  return uses;
}

Graph rewrite(const Graph& graph, const Rewriter& replace) {
  const auto keep = [](NodeId, const Node& node, const std::vector<Tensor>& inputs) {
    return emit(node, inputs);
  };
  return rebuild(rebuild(graph, replace), keep);
}

}  // namespace fg
