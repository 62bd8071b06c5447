// Autodiff and composite ops leave many repeated and trivial nodes. This pass removes them, so that
// later passes can take each node at face value.
#pragma once

#include "graph/graph.h"

namespace fg {

enum class Simplification : uint8_t {
  Essential,  // only what kernels cannot express: empty tensors, constant expressions
  Full,       // also equal nodes merged, identities dropped, transposed products turned round
};

Graph simplify(const Graph& graph, Simplification level);

}  // namespace fg
