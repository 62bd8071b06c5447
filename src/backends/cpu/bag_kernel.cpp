// A task owns some rows of the result. Forward those are bags. Transposed they are rows of the
// table, and it goes through all bags in order for the picks that fall among its own.
#include <bit>

#include "backends/cpu/tile_program.h"
#include "graph/integers.h"

namespace fg::cpu {
namespace {

class Bags final : public CpuKernel {
 public:
  Bags(const BagKernel& kernel, const Context& context)
      : kernel_(kernel),
        context_(context),
        cols_(kernel.program.cols),
        task_rows_(std::clamp<int64_t>((1 << 20) / cols_, 1,
                                       ceil_div(kernel.program.rows, context.threads))),
        epilogue_(kernel.program, context, ceil_div(tile_elements, round_up(cols_, max_lanes)),
                  std::min(cols_, tile_elements)) {}

  int64_t scratch_size() const override {
    return epilogue_.scratch_size() + task_rows_ * cols_ + 2 * kernel_.picks;
  }
  int64_t tasks() const override { return ceil_div(kernel_.program.rows, task_rows_); }

  void run(int64_t task, int thread) const override {
    const int64_t first = task * task_rows_;
    const Rect own{first, 0, std::min(task_rows_, kernel_.program.rows - first), cols_};
    float* const scratch = context_.scratch[thread];
    float* const picks = scratch + epilogue_.scratch_size() + task_rows_ * cols_;
    const std::optional<MatrixView> destination = epilogue_.plain_destination();
    const bool direct = destination && destination->is_plain(own);
    const TileOut sums = direct ? TileOut{destination->corner(own), destination->row_stride()}
                                : TileOut{scratch + epilogue_.scratch_size(), cols_};
    const MatrixView source = context_.view(kernel_.source);

    if (kernel_.transposed) {
      for (int64_t row = 0; row < own.rows; ++row)
        std::fill_n(sums.data + row * sums.stride, cols_, 0.0F);
      for (int64_t bag = 0; bag < kernel_.bags; ++bag)
        context_.simd.add_to_rows(picks_among(bag, first, own.rows, sums, picks),
                                  source.base + bag * source.row_stride());
    } else {
      for (int64_t row = 0; row < own.rows; ++row)
        context_.simd.sum_rows(
            picks_among(first + row, 0, kernel_.rows, {source.base, source.row_stride()}, picks),
            sums.data + row * sums.stride);
    }
    if (!direct) epilogue_.run(own, scratch, {sums.data, sums.stride, true});
  }

 private:
  /// Those of a bag's picks, before its padding, that lie in these rows; found without a branch.
  PickedRows picks_among(int64_t bag, int64_t first, int64_t rows, TileOut table,
                         float* room) const {
    const float* const ids = context_.view(kernel_.ids).corner({bag, 0, 1, 1});
    const float* const weights = context_.view(kernel_.weights).corner({bag, 0, 1, 1});
    auto* const kept_rows = reinterpret_cast<int32_t*>(room + kernel_.picks);
    const int64_t last_row = kernel_.rows - 1;
    int64_t end = kernel_.picks;
    while (end > 0 && weights[end - 1] == 0) --end;
    int64_t kept = 0;
    for (int64_t pick = 0; pick < end; ++pick) {
      const int64_t row =
          std::clamp<int64_t>(std::bit_cast<int32_t>(ids[pick]), 0, last_row) - first;
      kept_rows[kept] = static_cast<int32_t>(row);
      room[kept] = weights[pick];
      kept += static_cast<uint64_t>(row) < static_cast<uint64_t>(rows) ? 1 : 0;
    }
    return {table.data, table.stride, cols_, kept_rows, room, kept};
  }

  const BagKernel& kernel_;
  const Context& context_;
  int64_t cols_, task_rows_;
  TileProgram epilogue_;
};

}  // namespace

std::unique_ptr<CpuKernel> build_kernel(const BagKernel& kernel, const Context& context) {
  return std::make_unique<Bags>(kernel, context);
}

}  // namespace fg::cpu
