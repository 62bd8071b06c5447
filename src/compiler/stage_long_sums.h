// A few results with very many terms each would leave most of a device idle: the gradient norm, the
// gradients of biases and of weights. This pass gives such reductions and products a first stage of
// many partial results. The cuts depend on the target alone, so the bits do not depend on timing or
// on the number of threads.
#pragma once

#include "compiler/target.h"
#include "graph/graph.h"

namespace fg {

/// A Matmul that was cut has its chunk length in `step`, and a new first axis for the parts.
Graph stage_long_sums(const Graph& graph, const Target& target);

}  // namespace fg
