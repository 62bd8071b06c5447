// Attention by blocks of queries. Only one block's scores exist at a time, and causal blocks stop
// at their last visible key.
#include <bit>
#include <numbers>
#include <utility>

#include "backends/cpu/cpu_kernel.h"
#include "backends/cpu/matrix_view.h"
#include "graph/integers.h"

namespace fg::cpu {
namespace {

class Attention final : public CpuKernel {
 public:
  Attention(const AttentionKernel& kernel, const Context& context)
      : kernel_(kernel),
        context_(context),
        simd_(context.simd),
        block_rows_(kernel.queries <= 128 ? 18 : 48),
        score_stride_(round_up(kernel.keys, max_lanes) | max_lanes),
        padded_size_(round_up(kernel.size, std::max(simd_.panel_width, max_lanes))),
        packed_keys_(round_up(kernel.keys, simd_.panel_width) * padded_size_) {}

  int64_t scratch_size() const override {
    return 5 * packed_keys_ + block_rows_ * (2 * score_stride_ + padded_size_);
  }

  /// One for each key head, which alone writes that head's gradients.
  int64_t tasks() const override { return kernel_.batch * kernel_.key_heads; }

  void run(int64_t task, int thread) const override {
    const int64_t batch = task / kernel_.key_heads;
    const int64_t key_head = task % kernel_.key_heads;
    if (kernel_.backward) {
      backward(batch, key_head, context_.scratch[thread]);
    } else {
      forward(batch, key_head, context_.scratch[thread]);
    }
  }

 private:
  /// A block of queries of one head, and the keys that any of them sees.
  struct Block {
    int64_t batch, head, first;
    ScoreRows scores;
  };

  /// An operand in the panels that Gemm::b wants.
  struct Packed {
    float* data;
    int64_t row, panel;  // strides
  };

  MatrixView matrix(const Access& access, int64_t batch, int64_t head) const {
    const std::vector<Axis>& axes = access.layout.axes;
    return {context_.address(access) + offset_at(axes[0], batch) + offset_at(axes[1], head),
            axes[2], axes[3]};
  }

  TileOut rows_of(const Access& access, const Block& block) const {
    const MatrixView view = matrix(access, block.batch, block.head);
    return {view.corner({block.first, 0, 1, 1}), view.row_stride()};
  }

  int32_t scalar(const Access& access, int64_t batch = 0) const {
    return std::bit_cast<int32_t>(*matrix(access, batch, 0).base);
  }

  int64_t length(int64_t batch) const {
    return kernel_.length ? std::clamp<int64_t>(scalar(*kernel_.length, batch), 0, kernel_.keys)
                          : kernel_.keys;
  }

  Packed pack(const MatrixView& view, int64_t first, int64_t rows, float* to) const {
    view.read_panels(simd_, {first, 0, rows, kernel_.size}, to);
    return {to, simd_.panel_width, rows * simd_.panel_width};
  }

  Packed pack_transposed(const MatrixView& view, int64_t keys, float* to) const {
    MatrixView{view.base, view.cols, view.rows}.read_panels(simd_, {0, 0, kernel_.size, keys}, to);
    return {to, simd_.panel_width, kernel_.size * simd_.panel_width};
  }

  /// c[m, n] = a b, from the first `k` rows of b.
  void multiply(TileOut a, const Packed& b, TileOut c, int64_t m, int64_t n, int64_t k) const {
    simd_.gemm({a.data, a.stride, 1, b.data, b.row, b.panel, c, m, n, k});
  }

  /// c[keys, size] += weights^T b
  void add_transposed_product(const float* weights, int64_t rows, int64_t keys, const Packed& b,
                              float* c) const {
    simd_.gemm({weights,
                1,
                score_stride_,
                b.data,
                b.row,
                b.panel,
                {c, round_up(kernel_.size, max_lanes)},
                keys,
                kernel_.size,
                rows,
                true});
  }

  /// Computes the masked scores of each block that reads `key_head`, and calls `finish` on it.
  /// Without `keys_transposed`, it reads the keys where they are.
  void for_each_block(int64_t batch, int64_t key_head, const std::optional<Packed>& keys_transposed,
                      float* scores, const auto& finish) const {
    const int64_t group = kernel_.heads / kernel_.key_heads;
    const bool causal = kernel_.params.causal;
    const int64_t all_keys = length(batch);
    for (int64_t head = key_head * group; head < (key_head + 1) * group; ++head) {
      for (int64_t first = 0; first < kernel_.queries; first += block_rows_) {
        const int64_t rows = std::min(block_rows_, kernel_.queries - first);
        const int64_t visible = causal ? first + 1 + all_keys - kernel_.queries : all_keys;
        const int64_t keys = std::clamp<int64_t>(visible + rows - 1, 0, all_keys);
        Block block{batch, head, first, {}};
        const TileOut log_sum_exp = rows_of(kernel_.log_sum_exp, block);
        block.scores = {scores,
                        score_stride_,
                        rows,
                        keys,
                        visible,
                        causal ? 1 : 0,
                        static_cast<float>(kernel_.params.scale * std::numbers::log2e),
                        log_sum_exp.data,
                        log_sum_exp.stride};
        if (kernel_.dropout_key) {
          const int64_t first_index =
              ((batch * kernel_.heads + head) * kernel_.queries + first) * kernel_.keys +
              kernel_.params.first_pair;
          block.scores.dropout = {true,
                                  scalar(*kernel_.dropout_key),
                                  dropout_threshold(kernel_.params.dropout),
                                  static_cast<uint32_t>(first_index),
                                  static_cast<uint32_t>(kernel_.keys),
                                  static_cast<float>(1 / (1 - kernel_.params.dropout))};
        }
        const TileOut queries = rows_of(kernel_.query, block);
        if (keys_transposed) {
          multiply(queries, *keys_transposed, {scores, score_stride_}, rows, keys, kernel_.size);
        } else {
          const MatrixView all = matrix(kernel_.key, batch, key_head);
          simd_.dots({queries.data,
                      queries.stride,
                      all.base,
                      all.row_stride(),
                      {scores, score_stride_},
                      rows,
                      keys,
                      kernel_.size});
        }
        if (kernel_.mask) hide_masked(matrix(*kernel_.mask, batch, head), block);
        finish(block);
      }
    }
  }

  void hide_masked(const MatrixView& mask, const Block& block) const {
    const Rect seen{block.first, 0, block.scores.rows, block.scores.keys};
    if (seen.cols > 1 && mask.is_plain(seen)) {
      std::array<float, max_lanes> lowest{};
      lowest.fill(-std::numeric_limits<float>::infinity());
      const Tile shown{mask.corner(seen), mask.row_stride(), true};
      const Tile scores{block.scores.scores, score_stride_, true};
      const Tile hidden{lowest.data(), 0, false};
      return simd_.map(ScalarOp::Select, DType::boolean)(
          std::array{&shown, &scores, &hidden, &hidden}.data(),
          {block.scores.scores, score_stride_}, seen.rows, seen.cols);
    }
    walk(mask.rows, block.first, block.scores.rows, [&](int64_t row, int64_t row_offset) {
      float* scores = block.scores.scores + row * score_stride_;
      walk(mask.cols, 0, block.scores.keys, [&](int64_t key, int64_t key_offset) {
        const bool hidden = std::bit_cast<int32_t>(mask.base[row_offset + key_offset]) == 0;
        scores[key] = hidden ? -std::numeric_limits<float>::infinity() : scores[key];
      });
    });
  }

  void forward(int64_t batch, int64_t key_head, float* scratch) const {
    // Packing does not pay for a few queries. Values in place are read by whole vectors.
    const bool has_few_queries = kernel_.queries <= 2;
    std::optional<Packed> keys;
    if (!has_few_queries)
      keys = pack_transposed(matrix(kernel_.key, batch, key_head), length(batch), scratch);
    const MatrixView given = matrix(kernel_.value, batch, key_head);
    const Packed values = has_few_queries && kernel_.size % simd_.lanes == 0
                              ? Packed{given.base, given.row_stride(), simd_.panel_width}
                              : pack(given, 0, length(batch), scratch + packed_keys_);
    float* const weights = scratch + 2 * packed_keys_;
    for_each_block(batch, key_head, keys, weights, [&](const Block& block) {
      simd_.softmax(block.scores);
      multiply({weights, score_stride_}, values, rows_of(kernel_.output.value(), block),
               block.scores.rows, kernel_.size, block.scores.keys);
    });
  }

  void backward(int64_t batch, int64_t key_head, float* scratch) const {
    const AttentionKernel::Backward& grads = kernel_.backward.value();
    const auto take = [&](int64_t size) { return std::exchange(scratch, scratch + size); };
    const Packed keys_transposed =
        pack_transposed(matrix(kernel_.key, batch, key_head), length(batch), take(packed_keys_));
    const Packed values_transposed =
        pack_transposed(matrix(kernel_.value, batch, key_head), length(batch), take(packed_keys_));
    const Packed keys =
        pack(matrix(kernel_.key, batch, key_head), 0, length(batch), take(packed_keys_));
    const int64_t sum_stride = round_up(kernel_.size, max_lanes);
    float* const key_sums = take(kernel_.keys * sum_stride);
    float* const value_sums = take(kernel_.keys * sum_stride);
    std::fill(key_sums, scratch, 0.0F);
    float* const weights = take(block_rows_ * score_stride_);
    float* const score_grads = take(block_rows_ * score_stride_);

    for_each_block(batch, key_head, keys_transposed, weights, [&](const Block& block) {
      const int64_t rows = block.scores.rows;
      const int64_t seen = block.scores.keys;
      multiply(rows_of(grads.output_grad, block), values_transposed, {score_grads, score_stride_},
               rows, seen, kernel_.size);
      const TileOut delta = rows_of(grads.delta, block);
      simd_.softmax_backward(block.scores, score_grads, delta.data, delta.stride);
      multiply({score_grads, score_stride_}, keys, rows_of(grads.query_grad, block), rows,
               kernel_.size, seen);
      const auto packed = [&](const Access& access) {
        return pack(matrix(access, batch, block.head), block.first, rows, scratch);
      };
      add_transposed_product(weights, rows, seen, packed(grads.output_grad), value_sums);
      add_transposed_product(score_grads, rows, seen, packed(kernel_.query), key_sums);
    });
    const Rect all{0, 0, kernel_.keys, kernel_.size};
    matrix(grads.key_grad, batch, key_head).write(simd_, all, {key_sums, sum_stride, true});
    matrix(grads.value_grad, batch, key_head).write(simd_, all, {value_sums, sum_stride, true});
  }

  const AttentionKernel& kernel_;
  const Context& context_;
  const Simd& simd_;
  int64_t block_rows_;
  int64_t score_stride_;  // an odd number of cache lines
  int64_t padded_size_;
  int64_t packed_keys_;  // the room for keys or values, transposed or not
};

}  // namespace

std::unique_ptr<CpuKernel> build_kernel(const AttentionKernel& kernel, const Context& context) {
  return std::make_unique<Attention>(kernel, context);
}

}  // namespace fg::cpu
