// Decides which elementwise values get a place in memory. All others are computed anew inside each
// kernel that needs them, which is how cheap values come to be recomputed in the backward pass.
#pragma once

#include "graph/graph.h"

namespace fg {

struct StoreChoice {
  /// Computed once, by one kernel. If all its readers end up in that kernel, it is never written.
  bool stored = false;
  /// Until this node, a stored value can be computed again cheaply from what is in memory anyway.
  NodeId repeatable_until = -1;
};

/// `most_loads` bounds the distinct tensors that one inlined expression reads; 0 inlines nothing.
std::vector<StoreChoice> choose_stored(const Graph& graph, int64_t most_loads);

}  // namespace fg
