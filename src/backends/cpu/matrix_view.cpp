#include "backends/cpu/matrix_view.h"

namespace fg::cpu {
namespace {

/// Calls `visit(i, size)` for each stretch of evenly spaced addresses.
void for_each_stretch(const Axis& axis, int64_t first, int64_t size, const auto& visit) {
  const int64_t period = axis.size() <= 1 ? first + size : axis.back().size;
  for (int64_t i = 0; i < size;) {
    const int64_t length = std::min(size - i, period - (first + i) % period);
    visit(i, length);
    i += length;
  }
}

/// Calls `visit(part, row, col)` for each evenly spaced part of `rect`, with its place in `rect`.
void for_each_part(const MatrixView& view, const Rect& rect, const auto& visit) {
  for_each_stretch(view.rows, rect.row, rect.rows, [&](int64_t row, int64_t rows) {
    for_each_stretch(view.cols, rect.col, rect.cols, [&](int64_t col, int64_t cols) {
      visit(Rect{rect.row + row, rect.col + col, rows, cols}, row, col);
    });
  });
}

/// Calls `visit(row, col, element)` for each element, with a table in place of divisions.
void for_each_element(const MatrixView& view, const Rect& rect, const auto& visit) {
  constexpr int64_t table_size = 256;
  std::array<int64_t, table_size> offsets;
  for (int64_t first = 0; first < rect.cols; first += table_size) {
    const int64_t cols = std::min(table_size, rect.cols - first);
    walk(view.cols, rect.col + first, cols,
         [&](int64_t col, int64_t offset) { offsets[col] = offset; });
    walk(view.rows, rect.row, rect.rows, [&](int64_t row, int64_t offset) {
      for (int64_t col = 0; col < cols; ++col)
        visit(row, first + col, view.base[offset + offsets[col]]);
    });
  }
}

bool has_runs(const Axis& axis) { return innermost(axis).stride == 1 && innermost(axis).size >= 4; }

}  // namespace

void MatrixView::read(const Simd& simd, const Rect& rect, TileOut out) const {
  if (!has_runs(cols) && !(has_runs(rows) && rect.rows >= 4)) {
    for_each_element(*this, rect, [&](int64_t row, int64_t col, float x) {
      out.data[row * out.stride + col] = x;
    });
    return;
  }
  for_each_part(*this, rect, [&](const Rect& part, int64_t row, int64_t col) {
    const TileOut target{out.data + row * out.stride + col, out.stride};
    if (has_runs(cols)) {
      simd.copy({corner(part), row_stride(), true}, target, part.rows, part.cols);
    } else {
      simd.transpose(corner(part), innermost(cols).stride, target, part.rows, part.cols);
    }
  });
}

void MatrixView::write(const Simd& simd, const Rect& rect, Tile tile) const {
  const int64_t step = tile.moves ? 1 : 0;
  if (!has_runs(cols) && !(has_runs(rows) && rect.rows >= 4 && rect.cols >= 4 && tile.moves)) {
    for_each_element(*this, rect, [&](int64_t row, int64_t col, float& x) {
      x = tile.data[row * tile.stride + col * step];
    });
    return;
  }
  for_each_part(*this, rect, [&](const Rect& part, int64_t row, int64_t col) {
    const float* source = tile.data + row * tile.stride + col * step;
    if (has_runs(cols)) {
      simd.copy({source, tile.stride, tile.moves}, {corner(part), row_stride()}, part.rows,
                part.cols);
    } else {
      simd.transpose(source, tile.stride, {corner(part), innermost(cols).stride}, part.cols,
                     part.rows);
    }
  });
}

// The lanes past the last column keep what they held. They only ever reach sums that are not
// stored.
void MatrixView::read_panels(const Simd& simd, const Rect& rect, float* panels) const {
  const int64_t width = simd.panel_width;
  for (int64_t col = 0; col < rect.cols; col += width, panels += rect.rows * width) {
    read(simd, {rect.row, rect.col + col, rect.rows, std::min(width, rect.cols - col)},
         {panels, width});
  }
}

}  // namespace fg::cpu
