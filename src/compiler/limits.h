// Refuses what a device cannot hold, before any of it is allocated.
#pragma once

#include "compiler/plan.h"
#include "compiler/target.h"

namespace fg {

/// Kernels count elements in 32 bits.
void check_tensor_sizes(const Graph& graph, const Target& target);
bool fits_bindings(const Plan& plan, const Target& target);
void check_plan(const Plan& plan, const Target& target);

}  // namespace fg
