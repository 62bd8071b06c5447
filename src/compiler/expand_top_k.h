// A GPU has no kernel for TopK: there it is a few reductions, which its threads do well.
#pragma once

#include "graph/graph.h"

namespace fg {

Graph expand_top_k(const Graph& graph);

}  // namespace fg
