// f(permute(x)) = permute(f(x)) for elementwise f. In the second form f can join the kernel that
// makes x, and the permute may meet its inverse: a network of convolutions then keeps its channels
// last from end to end, whatever order its author sees.
#pragma once

#include "graph/graph.h"

namespace fg {

/// Wants a simplified graph, and leaves one that needs simplifying.
Graph sink_permutes(const Graph& graph);

}  // namespace fg
