// The frame of every Graph to Graph pass.
#pragma once

#include <functional>

#include "graph/primitives.h"

namespace fg {

/// Builds, in the current trace, what replaces one node. The node comes without its inputs;
/// `inputs` are their replacements.
using Rewriter =
    std::function<Tensor(NodeId id, const Node& node, const std::vector<Tensor>& inputs)>;

/// Rebuilds the graph node by node, in order, and drops what no output or update needs.
Graph rewrite(const Graph& graph, const Rewriter& replace);

/// For each node, how many inputs of needed nodes, outputs and updates refer to it.
std::vector<int> count_uses(const Graph& graph);

}  // namespace fg
