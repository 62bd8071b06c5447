#include "shaders/matmul_tiling.h"

#include <cstdio>
#include <cstdlib>

#include "graph/integers.h"

namespace fg::shaders {

MatmulTiling choose_tiling(const MatmulKernel& kernel, const GpuLimits& limits) {
  if (const char* e = std::getenv("FG_TILE")) {  // TUNING
    MatmulTiling t{};
    std::sscanf(e, "%ld,%ld,%ld,%ld,%ld,%ld,%ld", &t.rows, &t.cols, &t.depth, &t.thread_rows,
                &t.thread_cols, &t.slices, &t.buffers);
    return t;
  }
  // Large tiles reuse their operands best, but only if there are enough of them to fill the device.
  constexpr std::array<MatmulTiling, 6> largest_first = {{
      {128, 128, 16, 8, 8, 1, 1},
      {128, 128, 8, 8, 8, 1, 1},
      {64, 64, 32, 4, 4, 1, 1},
      {64, 64, 16, 4, 4, 1, 1},
      {32, 32, 64, 4, 4, 4, 1},
      {32, 32, 32, 4, 4, 2, 1},
  }};
  MatmulTiling chosen{};
  for (const MatmulTiling& tiling : largest_first) {
    if (tiling.shared_vectors() * 16 > limits.workgroup_bytes || tiling.rows == chosen.rows)
      continue;
    chosen = tiling;
    const int64_t tiles = kernel.parts * kernel.batch * ceil_div(kernel.m, tiling.rows) *
                          ceil_div(kernel.n, tiling.cols);
    const bool mostly_full = 2 * std::min(kernel.m, kernel.n) > tiling.rows;
    if (mostly_full && 3 * tiles >= 2 * limits.compute_units) break;
  }
  return chosen;
}

}  // namespace fg::shaders
