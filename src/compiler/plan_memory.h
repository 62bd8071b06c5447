// Gives each buffer an address, once. Buffers that are never alive together share memory, in as few
// arenas as the device's largest binding allows.
#pragma once

#include "compiler/plan.h"
#include "compiler/target.h"

namespace fg {

void plan_memory(Plan& plan, const Target& target);

}  // namespace fg
