// Moves rectangles between any two-axis layout and dense tiles.
#pragma once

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

/// Calls `visit(i, offset)` for each of `size` positions of an axis from `first` on.
void walk(const Axis& axis, int64_t first, int64_t size, const auto& visit) {
  const Mode inner = innermost(axis);
  for (int64_t i = 0; i < size;) {
    const int64_t end =
        axis.size() <= 1 ? size : std::min(size, i + inner.size - (first + i) % inner.size);
    for (int64_t offset = offset_at(axis, first + i); i < end; ++i, offset += inner.stride)
      visit(i, offset);
  }
}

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
