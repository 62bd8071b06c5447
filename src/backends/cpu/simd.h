// The innermost loops, compiled once for each instruction set and chosen at run time. Everything
// around them is ordinary C++. Memory is addressed as floats; integers are the same bits.
#pragma once

#include <span>

#include "graph/scalar_ops.h"

namespace fg::cpu {

/// The most floats that a vector holds, on any instruction set.
inline constexpr int64_t max_lanes = 16;

/// A small matrix in cache. If it is constant down its columns, `stride` is 0. If it is constant
/// along its rows, `moves` is false, and each row is one whole vector of that value.
struct Tile {
  const float* data;
  int64_t stride : 63;  // so that a Tile travels in two registers
  bool moves : 1;
};

/// A matrix to be written.
struct TileOut {
  float* data;
  int64_t stride;
};

/// Evenly spaced addresses: `length` positions, from position `at` of a tile and from `offset` in
/// memory.
struct Stretch {
  int64_t at, length, offset;
};

/// A matrix in memory, in pieces whose columns are contiguous.
struct Patchwork {
  float* base;
  int64_t row_stride;
  std::span<const Stretch> rows, cols;
};

/// A vector whose elements lie among `span` neighbours, in any order.
struct Shuffle {
  std::array<int32_t, max_lanes> picks;
  int64_t start, span;
};

/// An elementwise function is given four operands, whether it needs them or not.
using TileFunction = void (*)(const Tile* const* operands, TileOut out, int64_t rows, int64_t cols);

/// c[m, n] = a[m, k] b[k, n], or += with `accumulate`. `b` lies in panels of `panel_width` columns,
/// each of whose rows can be read up to a whole number of vectors.
struct Gemm {
  const float* a;
  int64_t a_row, a_col;
  const float* b;
  int64_t b_row, b_panel;
  TileOut c;
  int64_t m, n, k;
  bool accumulate = false;
  /// For an `a` that is not evenly spaced, as a convolution's patches are not. These replace
  /// `a_row` by each row's offset, and the one stretch of `k` terms by several.
  const int64_t* a_rows = nullptr;
  std::span<const Stretch> a_terms{};
};

/// c[m, n] = a[m, k] b[n, k]^T, from rows that lie where they are.
struct Dots {
  const float* a;
  int64_t a_row;
  const float* b;
  int64_t b_row;
  TileOut c;
  int64_t m, n, k;
};

/// Some rows of a table, each with a weight.
struct PickedRows {
  float* table;
  int64_t stride, cols;
  const int32_t* rows;
  const float* weights;
  int64_t count;
};

/// Rows of attention scores. Row i sees its first `visible + i * growth` keys, at most `keys`.
struct ScoreRows {
  float* scores;
  int64_t stride;  // a multiple of max_lanes
  int64_t rows, keys;
  int64_t visible, growth;
  float scale;  // in base 2
  float* log_sum_exp;
  int64_t log_sum_exp_stride;

  struct Dropout {
    bool enabled = false;
    int32_t key = 0, threshold = 0;
    uint32_t first_index = 0, index_stride = 0;
    float keep_scale = 1;
  } dropout{};
};

struct Simd {
  const char* name;
  int64_t lanes;
  int64_t strip_rows;   // the register tile of `gemm`
  int64_t panel_width;  //

  /// `dtype` is that of the first operand.
  TileFunction (*map)(ScalarOp op, DType dtype);
  /// Two primitives in one pass, which saves the store that each pass is bound by; or null. The
  /// result of `inner` is operand `side` of `outer`. The function takes inner's two operands, then
  /// outer's others.
  TileFunction (*map_pair)(ScalarOp outer, int side, ScalarOp inner, DType dtype);
  /// Gives one vector for each row, or with `down_columns` a single row.
  TileFunction (*reduce)(ScalarOp op, DType dtype, bool down_columns);
  /// The same for the sum of a * b.
  TileFunction (*sum_products)(bool down_columns);
  void (*read_patches)(const Patchwork& patches, TileOut out);
  void (*write_patches)(const Patchwork& patches, Tile tile);
  /// Writes one whole vector for each.
  void (*shuffle)(const float* from, std::span<const Shuffle> shuffles, float* out);
  /// Spreads the first element of each row over a vector.
  void (*spread)(const float* from, int64_t stride, float* out, int64_t rows);
  /// first + row * row_step + col * col_step, as integers.
  void (*ramp)(int32_t first, int32_t row_step, int32_t col_step, TileOut out, int64_t rows,
               int64_t cols);
  /// out[r][c] = from[c * stride + r]
  void (*transpose)(const float* from, int64_t stride, TileOut out, int64_t rows, int64_t cols);
  void (*gemm)(const Gemm& product);
  void (*dots)(const Dots& product);
  /// `sum` becomes their weighted sum.
  void (*sum_rows)(const PickedRows& picked, float* sum);
  /// Each gets `addend` times its weight.
  void (*add_to_rows)(const PickedRows& picked, const float* addend);

  /// Turns scores into weights, and writes each row's log-sum-exp. Hidden scores are minus
  /// infinity.
  void (*softmax)(const ScoreRows& rows);
  /// Turns scores into weights, and `grads` from the gradient of the weights into that of the
  /// scores.
  void (*softmax_backward)(const ScoreRows& rows, float* grads, const float* delta,
                           int64_t delta_stride);
};

/// The best that this processor has.
const Simd& best_simd(bool with_avx512);

}  // namespace fg::cpu
