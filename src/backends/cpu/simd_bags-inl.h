// Weighted rows of a table, against one row that stays in registers.
#if defined(FUSEGRAD_SIMD_BAGS) == defined(HWY_TARGET_TOGGLE)
#ifdef FUSEGRAD_SIMD_BAGS
#undef FUSEGRAD_SIMD_BAGS
#else
#define FUSEGRAD_SIMD_BAGS
#endif

#include "backends/cpu/simd_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fg::cpu::HWY_NAMESPACE {

/// Calls `visit(vectors, first column, lanes of each vector)`, with as many vectors as fit, up to
/// four.
HWY_INLINE void for_each_band(int64_t cols, const auto& visit) {
  int64_t col = 0;
  for (; col + 4 * lanes <= cols; col += 4 * lanes)
    visit(std::integral_constant<int, 4>(), col, lanes);
  for (; col + 2 * lanes <= cols; col += 2 * lanes)
    visit(std::integral_constant<int, 2>(), col, lanes);
  for (; col < cols; col += lanes)
    visit(std::integral_constant<int, 1>(), col, std::min(lanes, cols - col));
}

inline void sum_rows(const PickedRows& given, float* sum) {
  const PickedRows picked = given;
  for_each_band(picked.cols, [&](auto vectors, int64_t col, int64_t used) HWY_ATTR {
    std::array<Floats, vectors> totals;
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) totals[v] = hn::Zero(df);
    for (int64_t i = 0; i < picked.count; ++i) {
      const float* const row = picked.table + picked.rows[i] * picked.stride + col;
      const Floats weight = splat(picked.weights[i]);
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v)
        totals[v] = hn::MulAdd(
            weight, used == lanes ? hn::LoadU(df, row + v * lanes) : hn::LoadN(df, row, used),
            totals[v]);
    }
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) hn::StoreN(totals[v], df, sum + col + v * lanes, used);
  });
}

inline void add_to_rows(const PickedRows& given, const float* addend) {
  const PickedRows picked = given;
  for_each_band(picked.cols, [&](auto vectors, int64_t col, int64_t used) HWY_ATTR {
    std::array<Floats, vectors> terms;
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) terms[v] = hn::LoadN(df, addend + col + v * lanes, used);
    for (int64_t i = 0; i < picked.count; ++i) {
      float* row = picked.table + picked.rows[i] * picked.stride + col;
      const Floats weight = splat(picked.weights[i]);
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v, row += lanes) {
        if (used == lanes) {
          hn::StoreU(hn::MulAdd(weight, terms[v], hn::LoadU(df, row)), df, row);
        } else {
          hn::StoreN(hn::MulAdd(weight, terms[v], hn::LoadN(df, row, used)), df, row, used);
        }
      }
    }
  });
}

}  // namespace fg::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
