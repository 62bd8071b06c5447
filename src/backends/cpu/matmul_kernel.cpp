// A task packs a block of b so that it stays in the second-level cache, and passes strips of a over
// it. Each strip of the result goes through the epilogue while it is in the first-level cache.
#include <numeric>

#include "backends/cpu/tile_program.h"
#include "graph/integers.h"

namespace fg::cpu {
namespace {

constexpr int64_t block_elements = 80 << 10;  // of packed b, and of sums that wait for more terms
constexpr int64_t band_rows = 48;             // of a, packed at a time, at most
constexpr int64_t most_depth = 512;
constexpr int64_t task_flops = 1 << 21;  // the least that is worth a task

/// The size of the fewest equal pieces that are no longer than `most`, in multiples of `unit`.
int64_t even_piece(int64_t length, int64_t most, int64_t unit) {
  most = std::max(most / unit, int64_t{1}) * unit;
  return round_up(ceil_div(length, ceil_div(length, most)), unit);
}

struct Blocking {
  int64_t rows, cols, depth;
};

/// Not if each term lies in a cache line far from the last one's: few such lines fit into a cache.
bool reads_a_in_place(const MatmulKernel& kernel) {
  return std::abs(innermost(kernel.a.layout.axes[2]).stride) <= 64;
}

// The depth fixes the order of the sums, so it does not depend on the number of threads.
Blocking choose_blocking(const MatmulKernel& kernel, const Context& context) {
  const Simd& simd = context.simd;
  const bool packs_a = !reads_a_in_place(kernel);
  const int64_t depth = even_piece(
      kernel.chunk, innermost(kernel.a.layout.axes[2]).stride == 1 ? most_depth : most_depth / 2,
      max_lanes);
  const int64_t widest = std::min<int64_t>(block_elements / depth, 512);
  const int64_t products = kernel.parts * kernel.batch;
  const int64_t threads = std::clamp<int64_t>(
      2 * products * kernel.m * kernel.n * kernel.chunk / task_flops, 1, context.threads);

  // Tries ways to cut the result, and estimates the time of the busiest thread, in multiply-adds.
  Blocking best{};
  double best_time = std::numeric_limits<double>::infinity();
  const int64_t least_across = ceil_div(kernel.n, even_piece(kernel.n, widest, simd.panel_width));
  for (int64_t across = least_across; across < least_across + threads; ++across) {
    const int64_t cols = round_up(ceil_div(kernel.n, across), simd.panel_width);
    const int64_t least_down = depth < kernel.chunk ? ceil_div(kernel.m * cols, block_elements) : 1;
    for (int64_t down = least_down; down < least_down + threads; ++down) {
      const int64_t rows = round_up(ceil_div(kernel.m, down), 2);
      const int64_t tasks = products * ceil_div(kernel.m, rows) * ceil_div(kernel.n, cols);
      constexpr int64_t packing_cost = 16;  // for an element
      const int64_t task_time =
          rows * std::min(cols, kernel.n) + packing_cost * (cols + (packs_a ? rows : rows / 2));
      const auto time = static_cast<double>(ceil_div(tasks, threads) * task_time);
      if (time < best_time)
        std::tie(best, best_time) = std::pair(Blocking{rows, cols, depth}, time);
    }
  }
  return best;
}

class Matmul final : public CpuKernel {
 public:
  Matmul(const MatmulKernel& kernel, const Context& context)
      : kernel_(kernel),
        context_(context),
        block_(choose_blocking(kernel, context)),
        strip_rows_(context.simd.strip_rows * 2),
        epilogue_(kernel.program, context, strip_rows_,
                  even_piece(block_.cols, tile_elements / strip_rows_, max_lanes)),
        sum_rows_(block_.depth < kernel.chunk ? block_.rows : strip_rows_) {}

  int64_t scratch_size() const override {
    return (block_.depth + sum_rows_) * block_.cols + band_rows * packed_a_stride() +
           epilogue_.scratch_size();
  }

  int64_t tasks() const override {
    return kernel_.parts * kernel_.batch * ceil_div(kernel_.m, block_.rows) *
           ceil_div(kernel_.n, block_.cols);
  }

  void run(int64_t task, int thread) const override {
    const Simd& simd = context_.simd;
    const int64_t across = ceil_div(kernel_.n, block_.cols);
    const int64_t down = ceil_div(kernel_.m, block_.rows);
    const int64_t product = task / (across * down);
    const int64_t first_row = task / across % down * block_.rows;
    const int64_t first_col = task % across * block_.cols;
    const int64_t rows = std::min(block_.rows, kernel_.m - first_row);
    const int64_t cols = std::min(block_.cols, kernel_.n - first_col);
    const int64_t first_k = product / kernel_.batch * kernel_.chunk;
    const int64_t end_k = std::min(first_k + kernel_.chunk, kernel_.k);
    const MatrixView a = operand(kernel_.a, product % kernel_.batch);
    const MatrixView b = operand(kernel_.b, product % kernel_.batch);

    float* const packed_b = context_.scratch[thread];
    float* const packed_a = packed_b + block_.depth * block_.cols;
    float* const sums = packed_a + band_rows * packed_a_stride();
    float* const epilogue_scratch = sums + sum_rows_ * block_.cols;

    const Rect block{product * kernel_.m + first_row, first_col, rows, cols};
    const std::optional<MatrixView> destination = epilogue_.plain_destination();
    const bool direct = destination && destination->is_plain(block);
    const auto sums_at = [&](int64_t row) {
      if (direct)
        return TileOut{destination->corner(block) + row * destination->row_stride(),
                       destination->row_stride()};
      return TileOut{sums + (block_.depth < kernel_.chunk ? row * block_.cols : 0), block_.cols};
    };

    const int64_t height_of_band = band_rows - band_rows % std::lcm(strip_rows_, simd.lanes);
    for (int64_t k = first_k; k < end_k; k += block_.depth) {
      const int64_t depth = std::min(block_.depth, end_k - k);
      b.read_panels(simd, {k, first_col, depth, cols}, packed_b);
      for (int64_t band = 0; band < rows; band += height_of_band) {
        const Rect source{first_row + band, k, std::min(height_of_band, rows - band), depth};
        Band left;
        locate(a, source, packed_a, left);
        for (int64_t row = 0; row < source.rows; row += strip_rows_) {
          const int64_t height = std::min(strip_rows_, source.rows - row);
          const TileOut c = sums_at(band + row);
          simd.gemm({.a = left.data,
                     .a_row = 0,
                     .a_col = left.term_stride,
                     .b = packed_b,
                     .b_row = simd.panel_width,
                     .b_panel = depth * simd.panel_width,
                     .c = c,
                     .m = height,
                     .n = cols,
                     .k = depth,
                     .accumulate = k > first_k,
                     .a_rows = &left.rows[row],
                     .a_terms = {left.terms.data(), left.stretches}});
          if (direct || k + depth < end_k) continue;
          epilogue_.run({block.row + band + row, first_col, height, cols}, epilogue_scratch,
                        {c.data, c.stride, true});
        }
      }
    }
  }

 private:
  /// Where some rows of `a` lie, in the form that Gemm wants.
  struct Band {
    const float* data;
    int64_t term_stride;
    std::array<int64_t, band_rows> rows;
    std::array<Stretch, most_depth / 2 + 1> terms;
    size_t stretches;
  };

  void locate(const MatrixView& a, const Rect& rect, float* packed, Band& band) const {
    band.stretches = 0;
    if (reads_a_in_place(kernel_)) {
      std::tie(band.data, band.term_stride) = std::pair(a.base, innermost(a.cols).stride);
      walk(a.rows, rect.row, rect.rows,
           [&](int64_t row, int64_t offset) { band.rows[row] = offset; });
      for_each_stretch(a.cols, rect.col, rect.cols,
                       [&](const Stretch& terms) { band.terms[band.stretches++] = terms; });
      return;
    }
    a.read(context_.simd, rect, {packed, packed_a_stride()});
    std::tie(band.data, band.term_stride) = std::pair(packed, 1);
    for (int64_t row = 0; row < rect.rows; ++row) band.rows[row] = row * packed_a_stride();
  }

  /// An odd number of cache lines, so that the rows fall into different sets of the cache.
  int64_t packed_a_stride() const { return (block_.depth / max_lanes | 1) * max_lanes; }

  MatrixView operand(const Access& access, int64_t batch) const {
    const std::vector<Axis>& axes = access.layout.axes;
    return {context_.address(access) + offset_at(axes[0], batch), axes[1], axes[2]};
  }

  const MatmulKernel& kernel_;
  const Context& context_;
  Blocking block_;
  int64_t strip_rows_;
  TileProgram epilogue_;
  int64_t sum_rows_;
};

}  // namespace

std::unique_ptr<CpuKernel> build_kernel(const MatmulKernel& kernel, const Context& context) {
  if (std::unique_ptr<CpuKernel> thin = build_thin_matmul(kernel, context)) return thin;
  return std::make_unique<Matmul>(kernel, context);
}

}  // namespace fg::cpu
