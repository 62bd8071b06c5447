// Fusion writes every stored value to memory. This pass removes the stores that no later kernel
// reads, then the code and the kernels that only served those.
#pragma once

#include "compiler/plan.h"

namespace fg {

void prune(Plan& plan);

}  // namespace fg
