// A task owns some rows of the result. It goes through the ids in order, adds the updates that fall
// into its rows, and runs the epilogue.
#include <bit>

#include "backends/cpu/tile_program.h"
#include "graph/integers.h"

namespace fg::cpu {
namespace {

constexpr int64_t task_sums = 64 << 10;

class Scatter final : public CpuKernel {
 public:
  Scatter(const ScatterKernel& kernel, const Context& context)
      : kernel_(kernel),
        context_(context),
        cols_(kernel.program.cols),
        all_rows_(kernel.program.rows),
        block_rows_(
            std::clamp<int64_t>(task_sums / cols_, 1, ceil_div(all_rows_, context.threads))),
        add_(context.simd.map(ScalarOp::Add, DType::f32)),
        epilogue_(kernel.program, context, ceil_div(tile_elements, round_up(cols_, max_lanes)),
                  std::min(cols_, tile_elements)) {}

  int64_t scratch_size() const override { return epilogue_.scratch_size() + block_rows_ * cols_; }
  int64_t tasks() const override { return ceil_div(all_rows_, block_rows_); }

  void run(int64_t task, int thread) const override {
    const int64_t first = task * block_rows_;
    const int64_t end = std::min(first + block_rows_, all_rows_);
    float* const sums = context_.scratch[thread] + epilogue_.scratch_size();
    std::fill_n(sums, (end - first) * cols_, 0.0F);
    const std::vector<Axis>& id_axes = kernel_.ids.layout.axes;
    const std::vector<Axis>& update_axes = kernel_.updates.layout.axes;
    for (int64_t batch = first / kernel_.rows; batch * kernel_.rows < end; ++batch) {
      const float* ids = context_.address(kernel_.ids) + offset_at(id_axes[0], batch);
      const float* updates = context_.address(kernel_.updates) + offset_at(update_axes[0], batch);
      walk(id_axes[1], 0, kernel_.count, [&](int64_t position, int64_t offset) {
        const int64_t row =
            batch * kernel_.rows +
            std::clamp<int64_t>(std::bit_cast<int32_t>(ids[offset]), 0, kernel_.rows - 1);
        if (row < first || row >= end) return;
        float* const sum = sums + (row - first) * cols_;
        const Tile update{updates + offset_at(update_axes[1], position), 0, true};
        const Tile so_far{sum, 0, true};
        add_(std::array{&so_far, &update, &update, &update}.data(), {sum, 0}, 1, cols_);
      });
    }
    epilogue_.run({first, 0, end - first, cols_}, context_.scratch[thread], {sums, cols_, true});
  }

 private:
  const ScatterKernel& kernel_;
  const Context& context_;
  int64_t cols_, all_rows_, block_rows_;
  TileFunction add_;
  TileProgram epilogue_;
};

}  // namespace

std::unique_ptr<CpuKernel> build_kernel(const ScatterKernel& kernel, const Context& context) {
  return std::make_unique<Scatter>(kernel, context);
}

}  // namespace fg::cpu
