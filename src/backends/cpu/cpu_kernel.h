// A kernel of the Plan, made ready for this processor: addresses resolved and tasks cut.
#pragma once

#include <memory>

#include "backends/cpu/matrix_view.h"
#include "backends/cpu/thread_pool.h"
#include "compiler/plan.h"

namespace fg::cpu {

/// What kernels are built against. It outlives them.
struct Context {
  const Simd& simd;
  int threads;
  std::vector<float*> buffers;
  std::vector<float*> scratch{};  // for each thread; set once all kernels have said what they need

  float* address(const Access& access) const {
    return buffers[access.buffer] + access.layout.offset;
  }
  /// Of an access with two axes.
  MatrixView view(const Access& access) const {
    return {address(access), access.layout.axes[0], access.layout.axes[1]};
  }
};

class CpuKernel : public ThreadPool::Job {
 public:
  /// The floats of scratch memory that each thread needs.
  virtual int64_t scratch_size() const = 0;
};

std::unique_ptr<CpuKernel> build_kernel(const MapKernel& kernel, const Context& context);
std::unique_ptr<CpuKernel> build_kernel(const RowKernel& kernel, const Context& context);
std::unique_ptr<CpuKernel> build_kernel(const MatmulKernel& kernel, const Context& context);
std::unique_ptr<CpuKernel> build_kernel(const ScatterKernel& kernel, const Context& context);
std::unique_ptr<CpuKernel> build_kernel(const ScanKernel& kernel, const Context& context);
std::unique_ptr<CpuKernel> build_kernel(const TopKKernel& kernel, const Context& context);
std::unique_ptr<CpuKernel> build_kernel(const BagKernel& kernel, const Context& context);
std::unique_ptr<CpuKernel> build_kernel(const AttentionKernel& kernel, const Context& context);
/// Null unless it has few rows, and both operands lie along their terms.
std::unique_ptr<CpuKernel> build_thin_matmul(const MatmulKernel& kernel, const Context& context);

}  // namespace fg::cpu
