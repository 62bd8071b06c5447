// A few rows times a weight matrix, as in generating text. Its time is that of reading the weights.
#include "backends/cpu/tile_program.h"
#include "graph/integers.h"

namespace fg::cpu {
namespace {

class ThinMatmul final : public CpuKernel {
 public:
  ThinMatmul(const MatmulKernel& kernel, const Context& context)
      : kernel_(kernel),
        context_(context),
        task_cols_(choose_task_cols(kernel, context.threads)),
        epilogue_(kernel.program, context, kernel.m,
                  std::min(task_cols_, round_up(tile_elements / kernel.m, max_lanes))) {}

  int64_t scratch_size() const override {
    return kernel_.m * task_cols_ + epilogue_.scratch_size();
  }
  int64_t tasks() const override { return ceil_div(kernel_.n, task_cols_); }

  void run(int64_t task, int thread) const override {
    const int64_t first = task * task_cols_;
    const int64_t cols = std::min(task_cols_, kernel_.n - first);
    const int64_t b_row = innermost(kernel_.b.layout.axes[2]).stride;
    float* const sums = context_.scratch[thread];
    context_.simd.dots({context_.address(kernel_.a),
                        innermost(kernel_.a.layout.axes[1]).stride,
                        context_.address(kernel_.b) + first * b_row,
                        b_row,
                        {sums, task_cols_},
                        kernel_.m,
                        cols,
                        kernel_.k});
    epilogue_.run({0, first, kernel_.m, cols}, sums + kernel_.m * task_cols_,
                  {sums, task_cols_, true});
  }

 private:
  /// Equal shares for the threads, in tasks of 32 KiB to 2 MiB of weights.
  static int64_t choose_task_cols(const MatmulKernel& kernel, int threads) {
    const int64_t weights = kernel.n * kernel.k;
    const int64_t tasks = std::min(ceil_div(weights * kernel.m, 8 << 10),
                                   round_up(ceil_div(weights, 512 << 10), threads));
    return round_up(std::min<int64_t>(ceil_div(kernel.n, tasks), 2048), max_lanes);
  }

  const MatmulKernel& kernel_;
  const Context& context_;
  int64_t task_cols_;
  TileProgram epilogue_;
};

}  // namespace

std::unique_ptr<CpuKernel> build_thin_matmul(const MatmulKernel& kernel, const Context& context) {
  const auto has_plain_rows = [&](const Access& operand, int rows, int terms) {
    return operand.layout.axes[rows].size() <= 1 &&
           operand.layout.axes[terms] == Axis{{kernel.k, 1}};
  };
  // Adding up the lanes of each result pays only after enough terms.
  const int64_t most_rows = std::clamp<int64_t>(kernel.k / 16, 4, 36);
  if (kernel.batch * kernel.parts > 1 || kernel.m > most_rows || !has_plain_rows(kernel.a, 1, 2) ||
      !has_plain_rows(kernel.b, 2, 1))
    return nullptr;
  return std::make_unique<ThinMatmul>(kernel, context);
}

}  // namespace fg::cpu
