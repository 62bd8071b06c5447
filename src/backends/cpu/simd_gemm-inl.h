// The matrix product of operands that are in cache, by tiles that are held in registers.
#if defined(FUSEGRAD_SIMD_GEMM) == defined(HWY_TARGET_TOGGLE)
#ifdef FUSEGRAD_SIMD_GEMM
#undef FUSEGRAD_SIMD_GEMM
#else
#define FUSEGRAD_SIMD_GEMM
#endif

#include "backends/cpu/simd_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fg::cpu::HWY_NAMESPACE {

// 24 sums fill most of 32 registers, and 12 most of 16. A WebAssembly engine may have only 16, and
// keeps some for itself.
inline constexpr int strip_rows = HWY_ARCH_WASM ? 5 : 6;
inline constexpr int panel_vectors = HWY_ARCH_WASM ? 2 : HWY_REGISTERS >= 32 ? 4 : 2;

/// `last_lanes` of the last vector belong to the result.
template <int Rows, int Vectors>
void register_tile(const Gemm& gemm, int64_t first_row, const float* b, float* c,
                   size_t last_lanes) {
  const auto a_col = static_cast<ptrdiff_t>(gemm.a_col);
  const auto b_row = static_cast<ptrdiff_t>(gemm.b_row);
  const auto c_row = static_cast<ptrdiff_t>(gemm.c.stride);
  std::array<const float*, Rows> a;
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row)
    a[row] = gemm.a + (gemm.a_rows ? gemm.a_rows[first_row + row] : (first_row + row) * gemm.a_row);
  std::array<Floats, size_t{Rows} * Vectors> sums;
#pragma GCC unroll 24
  for (int i = 0; i < Rows * Vectors; ++i) sums[i] = hn::Zero(df);

  const Stretch all_terms{0, gemm.k, 0};
  for (const Stretch& terms : gemm.a_terms.empty() ? std::span(&all_terms, 1) : gemm.a_terms) {
#if !HWY_ARCH_WASM  // an engine would mix two rounds, and run out of registers
#pragma GCC unroll 2
#endif
    for (ptrdiff_t left = terms.length, term = terms.offset; left > 0;
         --left, term += a_col, b += b_row) {
      std::array<Floats, Vectors> columns;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) columns[v] = hn::LoadU(df, b + v * lanes);
#pragma GCC unroll 6
      for (int row = 0; row < Rows; ++row) {
        const Floats factor = splat(a[row][term]);
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v)
          sums[row * Vectors + v] = hn::MulAdd(factor, columns[v], sums[row * Vectors + v]);
      }
    }
  }

  const bool accumulate = gemm.accumulate;
#pragma GCC unroll 24
  for (int i = 0; i < Rows * Vectors; ++i) {
    float* out = c + i / Vectors * c_row + i % Vectors * lanes;
    if (i % Vectors < Vectors - 1 || last_lanes == lanes) {
      hn::StoreU(accumulate ? hn::Add(sums[i], hn::LoadU(df, out)) : sums[i], df, out);
    } else {
      hn::StoreN(accumulate ? hn::Add(sums[i], hn::LoadN(df, out, last_lanes)) : sums[i], df, out,
                 last_lanes);
    }
  }
}

template <int... Sizes>
constexpr auto register_tiles(std::integer_sequence<int, Sizes...>) {
  return std::array{&register_tile<Sizes / panel_vectors + 1, Sizes % panel_vectors + 1>...};
}

inline void gemm(const Gemm& product) {
  static constexpr auto tiles =
      register_tiles(std::make_integer_sequence<int, strip_rows * panel_vectors>());
  constexpr int64_t panel_width = panel_vectors * lanes;
  const float* panel = product.b;
  for (int64_t col = 0; col < product.n; col += panel_width, panel += product.b_panel) {
    const int64_t last = std::min(panel_width, product.n - col) - 1;
    for (int64_t row = 0; row < product.m; row += strip_rows) {
      const int64_t rows = std::min<int64_t>(strip_rows, product.m - row);
      tiles[(rows - 1) * panel_vectors + last / lanes](
          product, row, panel, product.c.data + row * product.c.stride + col, last % lanes + 1);
    }
  }
}

}  // namespace fg::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
