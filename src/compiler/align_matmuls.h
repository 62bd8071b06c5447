// Matrix units take their operands in pieces of eight neighbours. Where the lines of a large matmul
// are no multiple of that, as with a vocabulary of 50,257, this pads them with zeros. The padding
// folds into the kernel that writes the operand.
#pragma once

#include "graph/graph.h"

namespace fg {

/// Wants a simplified graph, and leaves one that needs simplifying.
Graph align_matmuls(const Graph& graph);

}  // namespace fg
