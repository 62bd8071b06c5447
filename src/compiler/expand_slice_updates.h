// A slice that a variable gets for good, as a key-value cache does, is written in place. Any other
// UpdateSlice makes a new tensor, which is elementwise work.
#pragma once

#include "graph/graph.h"

namespace fg {

/// Each UpdateSlice that is left is the only reader of a state, and is that state's update.
Graph expand_slice_updates(const Graph& graph);

}  // namespace fg
