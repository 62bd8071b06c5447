// Each element becomes one integer that orders as top_k does, with its position in the low half.
#include <bit>
#include <cmath>

#include "backends/cpu/cpu_kernel.h"
#include "backends/cpu/matrix_view.h"
#include "graph/integers.h"

namespace fg::cpu {
namespace {

/// The larger the element, the smaller its rank.
uint32_t rank_of(float element, DType dtype) {
  constexpr uint32_t sign = 1U << 31U;
  if (dtype != DType::f32) return ~(std::bit_cast<uint32_t>(element) ^ sign);
  const auto bits =
      std::bit_cast<uint32_t>(std::isnan(element) ? INFINITY : element + 0.0F);  // -0 + 0 is 0
  return bits ^ (~static_cast<uint32_t>(static_cast<int32_t>(bits) >> 31) >> 1U);
}

class TopK final : public CpuKernel {
 public:
  TopK(const TopKKernel& kernel, const Context& context)
      : kernel_(kernel), context_(context), task_rows_(ceil_div(8192, kernel.length)) {}

  int64_t scratch_size() const override { return 2 * kernel_.length; }
  int64_t tasks() const override { return ceil_div(kernel_.rows, task_rows_); }

  void run(int64_t task, int thread) const override {
    const MatrixView input = context_.view(kernel_.input);
    const MatrixView output = context_.view(kernel_.positions);
    auto* const keys = reinterpret_cast<uint64_t*>(context_.scratch[thread]);
    for (int64_t row = task * task_rows_; row < std::min((task + 1) * task_rows_, kernel_.rows);
         ++row) {
      select(input.base + offset_at(input.rows, row), input.cols, keys);
      float* const positions = output.base + offset_at(output.rows, row);
      walk(output.cols, 0, kernel_.k, [&](int64_t i, int64_t offset) {
        positions[offset] = std::bit_cast<float>(static_cast<uint32_t>(keys[i]));
      });
    }
  }

 private:
  /// Leaves the k least keys in order. If k is small, most elements are turned away at one
  /// comparison.
  void select(const float* row, const Axis& axis, uint64_t* keys) const {
    const int64_t k = kernel_.k;
    const auto key_at = [&](int64_t i, int64_t offset) {
      return uint64_t{rank_of(row[offset], kernel_.dtype)} << 32U | static_cast<uint64_t>(i);
    };
    if (k > 32) {
      walk(axis, 0, kernel_.length,
           [&](int64_t i, int64_t offset) { keys[i] = key_at(i, offset); });
      std::nth_element(keys, keys + k, keys + kernel_.length);
      return std::sort(keys, keys + k);
    }
    std::fill_n(keys, k, ~uint64_t{0});
    float least_kept = NAN;  // until there are k floats
    walk(axis, 0, kernel_.length, [&](int64_t i, int64_t offset) {
      if (row[offset] <= least_kept) return;
      const uint64_t key = key_at(i, offset);
      if (key > keys[k - 1]) return;
      int64_t place = k - 1;
      for (; place > 0 && keys[place - 1] > key; --place) keys[place] = keys[place - 1];
      keys[place] = key;
      if (i >= k - 1 && kernel_.dtype == DType::f32)
        least_kept = row[offset_at(axis, static_cast<uint32_t>(keys[k - 1]))];
    });
  }

  const TopKKernel& kernel_;
  const Context& context_;
  int64_t task_rows_;
};

}  // namespace

std::unique_ptr<CpuKernel> build_kernel(const TopKKernel& kernel, const Context& context) {
  return std::make_unique<TopK>(kernel, context);
}

}  // namespace fg::cpu
