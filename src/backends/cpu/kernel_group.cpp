#include "backends/cpu/kernel_group.h"

#include "graph/format.h"
#include "graph/sorting.h"

namespace fg::cpu {

KernelGroup::KernelGroup(std::span<const Kernel> kernels, const Context& context) {
  for (const Kernel& kernel : kernels) {
    append(name_, " + ", summary(kernel));
    const CpuKernel* member =
        members_
            .emplace_back(
                std::visit(Overloaded{[&](const auto& kind) { return build_kernel(kind, context); },
                                      [](const AllReduceKernel&) -> std::unique_ptr<CpuKernel> {
                                        return nullptr; /* plans are cut there */
                                      }},
                           kernel))
            .get();
    for (int64_t task = 0; task < member->tasks(); ++task) tasks_.emplace_back(member, task);
  }
  // Each thread still starts with the tasks that it would have had of each kernel alone.
  sort_by(tasks_,
          [&](const auto& task) { return task.second * context.threads / task.first->tasks(); });
}

int64_t KernelGroup::scratch_size() const {
  int64_t size = 0;
  for (const auto& member : members_) size = std::max(size, member->scratch_size());
  return size;
}

}  // namespace fg::cpu
