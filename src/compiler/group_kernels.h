// A small kernel leaves most of a device idle, and the next one waits for it. This pass finds
// neighbours that do not depend on each other, such as a layer's two gradient products, so that a
// device can launch them as one.
#pragma once

#include "compiler/plan.h"

namespace fg {

/// Without `enabled`, each kernel is a group of its own.
void group_kernels(Plan& plan, bool enabled);

}  // namespace fg
