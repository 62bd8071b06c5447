// Moves rectangles between any two-axis layout and dense tiles.
#pragma once

#include <utility>

#include "backends/cpu/simd.h"
#include "compiler/layout.h"

namespace fg::cpu {

struct Rect {
  int64_t row, col;
  int64_t rows, cols;
};

/// Whether addresses are evenly spaced over these positions of an axis.
inline bool is_even(const Axis& axis, int64_t first, int64_t size) {
  return axis.size() <= 1 || first % axis.back().size + size <= axis.back().size;
}

/// Whether the axis is contiguous in pieces that are worth a vector.
inline bool has_runs(const Axis& axis) {
  return innermost(axis).stride == 1 && innermost(axis).size >= 3;
}

/// Calls `visit` with each Stretch of `size` positions of an axis from `first` on. Only the first
/// takes divisions; after that the digits of the position turn like an odometer's.
void for_each_stretch(const Axis& axis, int64_t first, int64_t size, const auto& visit) {
  const Mode inner = innermost(axis);
  if (axis.size() <= 1) return visit(Stretch{0, size, first * inner.stride});
  std::array<int64_t, 64> digits;
  int64_t into_run = first % inner.size;
  int64_t run_offset = 0;
  int64_t rest = first / inner.size;
  for (size_t mode = axis.size() - 1; mode-- > 0; rest /= axis[mode].size)
    run_offset += (digits[mode] = rest % axis[mode].size) * axis[mode].stride;
  for (int64_t at = 0; at < size; into_run = 0) {
    const int64_t length = std::min(size - at, inner.size - into_run);
    visit(Stretch{std::exchange(at, at + length), length, run_offset + into_run * inner.stride});
    for (size_t mode = axis.size() - 1; mode-- > 0;) {
      run_offset += axis[mode].stride;
      if (++digits[mode] < axis[mode].size) break;
      run_offset -= std::exchange(digits[mode], 0) * axis[mode].stride;
    }
  }
}

/// Calls `visit(i, offset)` for each of those positions.
void walk(const Axis& axis, int64_t first, int64_t size, const auto& visit) {
  const int64_t stride = innermost(axis).stride;
  for_each_stretch(axis, first, size, [&](const Stretch& stretch) {
    for (int64_t i = 0; i < stretch.length; ++i) visit(stretch.at + i, stretch.offset + i * stride);
  });
}

/// For the first `size` positions of an axis that is reversed, interleaved or repeats its elements.
/// None if they lie too far apart.
std::vector<Shuffle> plan_shuffles(const Simd& simd, const Axis& axis, int64_t size);

/// It borrows its axes.
struct MatrixView {
  float* base;
  const Axis& rows;
  const Axis& cols;

  float* corner(const Rect& rect) const {
    return base + offset_at(rows, rect.row) + offset_at(cols, rect.col);
  }
  int64_t row_stride() const { return innermost(rows).stride; }
  /// Whether the rectangle is a plain matrix at `corner`, with contiguous rows `row_stride` apart.
  bool is_plain(const Rect& rect) const {
    return (rect.cols == 1 || innermost(cols).stride == 1) && is_even(cols, rect.col, rect.cols) &&
           is_even(rows, rect.row, rect.rows);
  }

  void read(const Simd& simd, const Rect& rect, TileOut out) const;
  void write(const Simd& simd, const Rect& rect, Tile tile) const;
  /// Reads into the panels that Gemm::b wants: `rect.rows` rows of `simd.panel_width` floats each.
  void read_panels(const Simd& simd, const Rect& rect, float* panels) const;
};

}  // namespace fg::cpu
