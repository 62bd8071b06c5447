// The two products that attention is made of, forward and backward. A workgroup owns a block of
// rows (queries, or keys) and visits blocks of 32 other rows. Thread (x, y) holds, for its own rows
// y, y + 16 ..., the scores against the other rows x, x + 8, x + 16, x + 24, and the output columns
// 4x to 4x + 3 of every 32. The head size passes through shared memory 32 at a time, so any size
// fits into the 16 KiB that every device has.
#pragma once

#include "shaders/writer.h"

namespace fg::shaders {

class AttentionTiles {
 public:
  static constexpr int64_t across = 8;
  static constexpr int64_t down = 16;
  static constexpr int64_t threads = across * down;
  static constexpr int64_t other_rows = 4 * across;

  /// Some rows of one head of a tensor.
  struct Rows {
    const Access& access;
    Expr batch, head, first;
    Expr end;  // rows from here on count as zero, and are not stored
  };

  using Vectors = std::vector<Expr>;     // a vec4f for each own row
  using Outputs = std::vector<Vectors>;  // that, for each 32 columns

  AttentionTiles(Writer& writer, int64_t thread_rows, int64_t head_size);

  int64_t thread_rows() const { return thread_rows_; }
  int64_t own_rows() const { return thread_rows_ * down; }
  Expr own_row(const Expr& first, int64_t i) const { return plus(first + " + " + y_, i * down); }
  Expr other_row(const Expr& first, int64_t lane) const {
    return plus(first + " + " + x_, lane * across);
  }
  /// True in one thread for each own row.
  Expr is_first_in_row() const { return x_ + " == 0u"; }

  /// own times other^T
  Vectors scores(const Rows& own, const Rows& other);
  Outputs zero_outputs();
  /// outputs += weights times other
  void accumulate(const Outputs& outputs, const Vectors& weights, const Rows& other);
  /// Combines one float for each own row over the threads that share the row.
  std::vector<Expr> across_row(const std::vector<Expr>& values, ScalarOp op);
  void store(const Outputs& outputs, const Rows& rows);

 private:
  /// Copies `count` rows, 32 columns from `first_col` on, to `tile[region]`.
  void stage(const Rows& rows, int64_t count, int64_t first_col, int64_t region);
  /// sums[i] += a[i].x * b[0] + a[i].y * b[1] + ..., with a[i] from slot `slot` of own row i.
  void add_products(const Vectors& sums, int64_t slot, const std::array<Expr, 4>& b);

  Writer& writer_;
  int64_t thread_rows_, head_size_;
  int64_t other_region_, exchange_region_;  // the own rows, or the weights, come first
  Expr x_, y_;
};

}  // namespace fg::shaders
