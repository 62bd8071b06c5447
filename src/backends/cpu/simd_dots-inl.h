// The product of a few rows with many, as dot products. Each of the many is read once, straight
// from memory, so packing it would cost more than the product.
#if defined(FUSEGRAD_SIMD_DOTS) == defined(HWY_TARGET_TOGGLE)
#ifdef FUSEGRAD_SIMD_DOTS
#undef FUSEGRAD_SIMD_DOTS
#else
#define FUSEGRAD_SIMD_DOTS
#endif

#include "backends/cpu/simd_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fg::cpu::HWY_NAMESPACE {

inline constexpr int dot_rows = HWY_REGISTERS >= 32 ? 6 : 2;
inline constexpr int dot_cols = 4;

/// The sums of neighbouring lanes: those of `low`, then those of `high`.
HWY_INLINE Floats add_neighbours(Floats low, Floats high) {
  return hn::Add(hn::ConcatEven(df, high, low), hn::ConcatOdd(df, high, low));
}

/// The tile's columns lie `spacing` apart, so that each is part of a long stream of addresses.
template <int Rows>
void dot_tile(const Dots& dots, int64_t first_row, int64_t first_col, int64_t spacing) {
  const auto [a_row, k] = std::array{dots.a_row, dots.k};
  const float* const a = dots.a + first_row * a_row;
  std::array<int64_t, dot_cols> cols;
  std::array<const float*, dot_cols> b;
#pragma GCC unroll 4
  for (int col = 0; col < dot_cols; ++col) {
    cols[col] = std::min(first_col + col * spacing, dots.n - 1);
    b[col] = dots.b + cols[col] * dots.b_row;
  }
  std::array<Floats, size_t{Rows} * dot_cols> sums;
#pragma GCC unroll 24
  for (int i = 0; i < Rows * dot_cols; ++i) sums[i] = hn::Zero(df);

  const auto add_terms = [&](int64_t term, const auto& load) HWY_ATTR {
    constexpr int64_t ahead = 256;
    std::array<Floats, dot_cols> columns;
#pragma GCC unroll 4
    for (int col = 0; col < dot_cols; ++col) {
      columns[col] = load(b[col] + term);
      hwy::Prefetch(b[col] + term + ahead);
    }
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
      const Floats factors = load(a + row * a_row + term);
#pragma GCC unroll 4
      for (int col = 0; col < dot_cols; ++col)
        sums[row * dot_cols + col] = hn::MulAdd(factors, columns[col], sums[row * dot_cols + col]);
    }
  };
  int64_t term = 0;
  for (; term + lanes <= k; term += lanes)
    add_terms(term, [](const float* x) HWY_ATTR { return hn::LoadU(df, x); });
  if (term < k)
    add_terms(term, [&](const float* x) HWY_ATTR { return hn::LoadN(df, x, k - term); });

#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) {
    const int first = row * dot_cols;
    Floats totals = add_neighbours(add_neighbours(sums[first], sums[first + 1]),
                                   add_neighbours(sums[first + 2], sums[first + 3]));
    for (int64_t left = lanes; left > dot_cols; left /= 2) totals = add_neighbours(totals, totals);
    std::array<float, lanes> each;
    hn::StoreU(totals, df, each.data());
#pragma GCC unroll 4
    for (int col = 0; col < dot_cols; ++col)
      dots.c.data[(first_row + row) * dots.c.stride + cols[col]] = each[col];
  }
}

template <int... Rows>
constexpr auto dot_tiles(std::integer_sequence<int, Rows...>) {
  return std::array{&dot_tile<Rows + 1>...};
}

inline void dots(const Dots& product) {
  static constexpr auto tiles = dot_tiles(std::make_integer_sequence<int, dot_rows>());
  const int64_t spacing = (product.n + dot_cols - 1) / dot_cols;
  for (int64_t col = 0; col < spacing; ++col) {
    for (int64_t row = 0; row < product.m; row += dot_rows)
      tiles[std::min<int64_t>(dot_rows, product.m - row) - 1](product, row, col, spacing);
  }
}

}  // namespace fg::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
