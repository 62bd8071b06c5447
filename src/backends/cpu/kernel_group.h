// Kernels that do not depend on each other, as one job with no barrier between them.
#pragma once

#include "backends/cpu/cpu_kernel.h"

namespace fg::cpu {

class KernelGroup final : public ThreadPool::Job {
 public:
  KernelGroup(std::span<const Kernel> kernels, const Context& context);

  const std::string& name() const { return name_; }
  int64_t scratch_size() const;
  int64_t tasks() const override { return std::ssize(tasks_); }
  void run(int64_t task, int thread) const override {
    tasks_[task].first->run(tasks_[task].second, thread);
  }

 private:
  std::string name_;
  std::vector<std::unique_ptr<CpuKernel>> members_;
  std::vector<std::pair<const CpuKernel*, int64_t>> tasks_;
};

}  // namespace fg::cpu
