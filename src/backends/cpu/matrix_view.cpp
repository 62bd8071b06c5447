#include "backends/cpu/matrix_view.h"

namespace fg::cpu {
namespace {

/// Calls `visit` with the stretches of some positions of an axis, a listful at a time.
void for_each_list(const Axis& axis, int64_t first, int64_t size, const auto& visit) {
  std::array<Stretch, 64> list;
  size_t filled = 0;
  for_each_stretch(axis, first, size, [&](const Stretch& stretch) {
    list[filled++] = stretch;
    if (filled == list.size() || stretch.at + stretch.length == size)
      visit(std::span<const Stretch>(list.data(), std::exchange(filled, 0)));
  });
}

void for_each_patchwork(const MatrixView& view, const Rect& rect, const auto& visit) {
  for_each_list(view.rows, rect.row, rect.rows, [&](std::span<const Stretch> rows) {
    for_each_list(view.cols, rect.col, rect.cols, [&](std::span<const Stretch> cols) {
      visit(Patchwork{view.base, view.row_stride(), rows, cols});
    });
  });
}

/// Calls `visit(memory, down, across)` for each evenly spaced part of `rect`.
void for_each_patch(const MatrixView& view, const Rect& rect, const auto& visit) {
  for_each_patchwork(view, rect, [&](const Patchwork& patches) {
    for (const Stretch& down : patches.rows) {
      for (const Stretch& across : patches.cols)
        visit(view.base + down.offset + across.offset, down, across);
    }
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

}  // namespace

void MatrixView::read(const Simd& simd, const Rect& rect, TileOut out) const {
  if (has_runs(cols))
    return for_each_patchwork(*this, rect,
                              [&](const Patchwork& patches) { simd.read_patches(patches, out); });
  if (has_runs(rows) && rect.rows >= 4) {
    return for_each_patch(
        *this, rect, [&](const float* memory, const Stretch& down, const Stretch& across) {
          simd.transpose(memory, innermost(cols).stride,
                         {out.data + down.at * out.stride + across.at, out.stride}, down.length,
                         across.length);
        });
  }
  for_each_element(*this, rect, [&](int64_t row, int64_t col, float x) {
    out.data[row * out.stride + col] = x;
  });
}

void MatrixView::write(const Simd& simd, const Rect& rect, Tile tile) const {
  if (has_runs(cols))
    return for_each_patchwork(*this, rect,
                              [&](const Patchwork& patches) { simd.write_patches(patches, tile); });
  if (has_runs(rows) && rect.rows >= 4 && rect.cols >= 4 && tile.moves) {
    return for_each_patch(
        *this, rect, [&](float* memory, const Stretch& down, const Stretch& across) {
          simd.transpose(tile.data + down.at * tile.stride + across.at, tile.stride,
                         {memory, innermost(cols).stride}, across.length, down.length);
        });
  }
  const int64_t step = tile.moves ? 1 : 0;
  for_each_element(*this, rect, [&](int64_t row, int64_t col, float& x) {
    x = tile.data[row * tile.stride + col * step];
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

std::vector<Shuffle> plan_shuffles(const Simd& simd, const Axis& axis, int64_t size) {
  std::vector<Shuffle> shuffles;
  for (int64_t first = 0; first < size; first += simd.lanes) {
    std::array<int64_t, max_lanes> offsets{};
    for (int64_t lane = 0; lane < max_lanes; ++lane)
      offsets.at(lane) =
          offset_at(axis, std::min({first + lane, first + simd.lanes - 1, size - 1}));
    const auto [lowest, highest] = std::ranges::minmax(offsets);
    if (highest - lowest >= 4 * simd.lanes) return {};
    Shuffle& shuffle = shuffles.emplace_back(Shuffle{{}, lowest, highest - lowest + 1});
    std::ranges::transform(offsets, shuffle.picks.begin(), [&](int64_t offset) {
      return static_cast<int32_t>(offset - shuffle.start);
    });
  }
  return shuffles;
}

}  // namespace fg::cpu
