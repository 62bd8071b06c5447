// Floats of 16 bits take half the memory and half the time to move, and matrix units want them.
// This pass has the operands of matmul and attention, and all that those kernels hand on, stored in
// 16 bits. What has to stay f32, as weights do, gets a rounded copy. All arithmetic, and every sum,
// stays f32.
#pragma once

#include "compiler/plan.h"

namespace fg {

/// A few rows, as in generating, are bound by reading the weights. A copy would only add to that.
inline bool suits_matrix_units(const MatmulKernel& kernel) {
  return std::min(kernel.m, kernel.n) > 8;
}
inline bool suits_matrix_units(const AttentionKernel& kernel) {
  return kernel.queries > 1 && kernel.size <= 128 && kernel.size % 8 == 0;
}

void mix_precision(Plan& plan);

}  // namespace fg
