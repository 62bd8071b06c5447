// Graph to Plan.
#pragma once

#include "compiler/plan.h"
#include "compiler/target.h"

namespace fg {

/// Without `fused`, the graph is taken as it was written and each op gets a kernel of its own,
/// which is slow and serves to check the optimisations. Throws LimitError if it cannot fit.
Plan compile_graph(const Graph& graph, const Target& target, bool fused = true);

}  // namespace fg
