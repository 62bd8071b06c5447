// Running sums. Floats are added up in double precision, as PyTorch does.
#include <bit>

#include "backends/cpu/cpu_kernel.h"
#include "backends/cpu/matrix_view.h"
#include "graph/integers.h"

namespace fg::cpu {
namespace {

class Scan final : public CpuKernel {
 public:
  Scan(const ScanKernel& kernel, const Context& context)
      : kernel_(kernel), context_(context), lines_per_task_(ceil_div(1 << 15, kernel.length)) {}

  int64_t scratch_size() const override { return 0; }
  int64_t tasks() const override {
    return ceil_div(kernel_.outer * kernel_.inner, lines_per_task_);
  }

  void run(int64_t task, int) const override {
    const int64_t end = std::min((task + 1) * lines_per_task_, kernel_.outer * kernel_.inner);
    for (int64_t line = task * lines_per_task_; line < end; ++line) {
      if (kernel_.dtype == DType::f32) {
        scan<float, double>(line);
      } else {
        scan<uint32_t, uint32_t>(line);
      }
    }
  }

 private:
  template <class Element, class Sum>
  void scan(int64_t line) const {
    const auto start = [&](const Access& access) {
      const std::vector<Axis>& axes = access.layout.axes;
      return context_.address(access) + offset_at(axes[0], line / kernel_.inner) +
             offset_at(axes[2], line % kernel_.inner);
    };
    const float* terms = start(kernel_.input);
    float* results = start(kernel_.output);
    const int64_t result_stride = innermost(kernel_.output.layout.axes[1]).stride;
    Sum sum = 0;
    walk(kernel_.input.layout.axes[1], 0, kernel_.length, [&](int64_t position, int64_t offset) {
      sum += std::bit_cast<Element>(terms[offset]);
      results[position * result_stride] = std::bit_cast<float>(static_cast<Element>(sum));
    });
  }

  const ScanKernel& kernel_;
  const Context& context_;
  int64_t lines_per_task_;
};

}  // namespace

std::unique_ptr<CpuKernel> build_kernel(const ScanKernel& kernel, const Context& context) {
  return std::make_unique<Scan>(kernel, context);
}

}  // namespace fg::cpu
