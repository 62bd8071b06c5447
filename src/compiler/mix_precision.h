// Floats of 16 bits take half the memory and half the time to move, and matrix units want them.
// This pass has the operands of matmul and attention, and all that those kernels hand on, stored in
// 16 bits. What has to stay f32, as weights do, gets a rounded copy. All arithmetic, and every sum,
// stays f32.
#pragma once

#include "compiler/plan.h"

namespace fg {

void mix_precision(Plan& plan);

}  // namespace fg
