// The CUDA dialect, which also has kernels of its own for the matrix units.
#pragma once

#include "shaders/writer.h"

namespace fg::shaders {

/// Its kernel is `run(arena0, arena1, ..., launch0, launch1, ...)`, on a grid of one dimension.
const Dialect& cuda();

inline constexpr int matmul_variants = 4;
/// Whether it is large enough to be worth timing.
inline bool has_variants(const MatmulKernel& kernel) {
  return kernel.batch * kernel.m * kernel.n * kernel.k >= 1 << 30;
}

/// A warp for each row of the result.
Grid write_by_warps(const ScatterKernel& kernel, Writer& writer);

// These give nothing, and write nothing, unless the operands are of 16 bits.
std::optional<Grid> write_for_matrix_units(const MatmulKernel& kernel, Writer& writer);
std::optional<Grid> write_for_matrix_units(const AttentionKernel& kernel, Writer& writer);

}  // namespace fg::shaders
