// Map and row kernels: a program over a grid, cut into tiles and tasks.
#include <utility>

#include "backends/cpu/tile_program.h"
#include "graph/integers.h"

namespace fg::cpu {
namespace {

/// About 20 us of work: less would not pay for waking another core.
constexpr int64_t task_work = 1 << 18;

Program with_layouts(Program program, const auto& change) {
  for (Layout* layout : layouts_of(program)) change(*layout);
  return program;
}

class GridKernel final : public CpuKernel {
 public:
  GridKernel(const Program& program, const Context& context, int64_t tile_rows, int64_t tile_cols,
             bool down_columns)
      : context_(context),
        rows_(program.rows),
        cols_(program.cols),
        program_(program, context, tile_rows, tile_cols, down_columns) {
    const int64_t work = rows_ * cols_ * (count(program.code) + 4);
    const int64_t wanted = std::clamp<int64_t>(work / task_work, 1, int64_t{8} * context.threads);
    const int64_t row_tasks = std::min(wanted, ceil_div(rows_, tile_rows));
    task_rows_ = round_up(ceil_div(rows_, row_tasks), tile_rows);
    task_cols_ = round_up(ceil_div(cols_, ceil_div(wanted, row_tasks)), tile_cols);
  }

  int64_t scratch_size() const override { return program_.scratch_size(); }
  int64_t tasks() const override {
    return ceil_div(rows_, task_rows_) * ceil_div(cols_, task_cols_);
  }

  void run(int64_t task, int thread) const override {
    const int64_t across = ceil_div(cols_, task_cols_);
    const int64_t row = task / across * task_rows_;
    const int64_t col = task % across * task_cols_;
    program_.run({row, col, std::min(task_rows_, rows_ - row), std::min(task_cols_, cols_ - col)},
                 context_.scratch[thread]);
  }

 private:
  const Context& context_;
  int64_t rows_, cols_;
  TileProgram program_;
  int64_t task_rows_, task_cols_;
};

int64_t rows_that_fit(const Program& program, int64_t tile_cols) {
  return std::clamp<int64_t>(tile_elements / round_up(tile_cols, max_lanes), 1, program.rows);
}

bool reads_across_rows(const Program& program) {
  return std::ranges::any_of(program.code, [](const Instruction& instruction) {
    const std::vector<Axis>& axes = instruction.access.layout.axes;
    return instruction.kind == Instruction::Load && innermost(axes[0]).stride == 1 &&
           std::abs(innermost(axes[1]).stride) > 1;
  });
}

/// Short rows would leave vectors mostly empty, so several become one.
Program with_longer_rows(const Program& given) {
  Program flat =
      with_layouts(given, [](Layout& layout) { layout.axes = {{}, flattened(layout).axes[0]}; });
  flat.cols *= std::exchange(flat.rows, 1);
  for (int64_t cols = 2 * max_lanes; cols <= tile_elements; ++cols) {
    if (flat.cols % cols != 0) continue;
    if (Program cut = flat; regrid(cut, row_major({flat.cols / cols, cols}))) return cut;
  }
  return flat;
}

}  // namespace

std::unique_ptr<CpuKernel> build_kernel(const MapKernel& kernel, const Context& context) {
  const Program program =
      kernel.program.cols < 8 ? with_longer_rows(kernel.program) : kernel.program;
  const int64_t cols = std::min(
      program.cols, reads_across_rows(program) ? tile_elements / max_lanes : tile_elements);
  return std::make_unique<GridKernel>(program, context, rows_that_fit(program, cols), cols, false);
}

std::unique_ptr<CpuKernel> build_kernel(const RowKernel& kernel, const Context& context) {
  const Program& given = kernel.program;
  if (!kernel.strided && (given.cols >= 8 || given.rows < max_lanes)) {
    return std::make_unique<GridKernel>(given, context, rows_that_fit(given, given.cols),
                                        given.cols, false);
  }
  Program turned =
      with_layouts(given, [](Layout& layout) { std::swap(layout.axes[0], layout.axes[1]); });
  std::swap(turned.rows, turned.cols);
  int64_t cols = std::max<int64_t>(tile_elements / turned.rows / max_lanes, 2) * max_lanes;
  // Tiles that end where the contiguous stretches of memory do can be read in place, but are slow
  // if tiny.
  for (const Layout* layout : layouts_of(turned)) {
    const int64_t stretch = innermost(layout->axes[1]).size;
    if (layout->axes[1].size() == 1 || stretch < max_lanes) continue;
    if (2 * stretch <= cols) {
      cols = cols / stretch * stretch;
    } else if (stretch <= 4 * cols) {
      cols = stretch;
    } else {
      for (int64_t even = cols; 2 * even >= cols && stretch % cols != 0; even -= max_lanes)
        cols = stretch % even == 0 ? even : cols;
    }
    break;
  }
  return std::make_unique<GridKernel>(turned, context, turned.rows, std::min(cols, turned.cols),
                                      true);
}

}  // namespace fg::cpu
