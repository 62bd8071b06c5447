// A GPU has no kernel for Bag and Unbag: there they are a gather inside a sum, and a scatter.
#pragma once

#include "graph/graph.h"

namespace fg {

Graph expand_bags(const Graph& graph);

}  // namespace fg
