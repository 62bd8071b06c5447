// Where a kernel is the last to read a temporary, element for element, its result takes that place.
// This saves memory, and on a CPU the store finds its line in the cache.
#pragma once

#include "compiler/plan.h"
#include "compiler/target.h"

namespace fg {

void write_in_place(Plan& plan, const Target& target);

}  // namespace fg
