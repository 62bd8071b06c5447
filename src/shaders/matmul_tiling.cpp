#include "shaders/matmul_tiling.h"

#include "graph/integers.h"

namespace fg::shaders {

// Large tiles reuse their operands best, but only if there are enough of them to fill the device.
// Small ones make up for it by sharing a long inner dimension among more threads.
MatmulTiling choose_tiling(const MatmulKernel& kernel, const GpuLimits& limits,
                           int64_t most_threads) {
  constexpr auto largest_first = std::to_array<MatmulTiling>({
      {128, 128, 16, 8, 8, 1, 2},
      {128, 128, 16, 8, 8, 1, 1},
      {128, 128, 8, 8, 8, 1, 1},
      {64, 64, 32, 4, 4, 2, 1},
      {64, 64, 32, 4, 4, 1, 1},
      {64, 64, 16, 4, 4, 1, 1},
      {32, 32, 128, 4, 4, 8, 1},
      {32, 32, 64, 4, 4, 4, 1},
      {32, 32, 32, 4, 4, 2, 1},
      {16, 16, 128, 4, 4, 16, 1},
      {16, 16, 64, 4, 4, 8, 1},
  });
  static_assert(std::ranges::all_of(largest_first, [](const MatmulTiling& tiling) {
    return chunk_multiple % tiling.depth == 0;
  }));
  MatmulTiling chosen{};
  for (const MatmulTiling& tiling : largest_first) {
    const int64_t tiles = kernel.parts * kernel.batch * ceil_div(kernel.m, tiling.rows) *
                          ceil_div(kernel.n, tiling.cols);
    const bool fits =
        tiling.shared_vectors() * 16 <= limits.workgroup_bytes &&
        tiling.threads() <= (most_threads > 0 ? most_threads : limits.workgroup_threads);
    // Workgroups of 512 threads pay only while each has a compute unit to itself.
    const bool is_oversized =
        tiling.threads() > 256 && (tiles > limits.compute_units || kernel.chunk < tiling.depth);
    if (!fits || is_oversized || tiling.rows == chosen.rows) continue;
    chosen = tiling;
    const bool mostly_full = 2 * std::min(kernel.m, kernel.n) > tiling.rows;
    if (mostly_full && 3 * tiles >= 2 * limits.compute_units) break;
  }
  return chosen;
}

}  // namespace fg::shaders
