#include "compiler/group_kernels.h"

#include "graph/integers.h"

namespace fg {
namespace {

constexpr size_t largest_group = 6;

/// A large kernel fills the device alone, and would keep more memory alive beside another.
bool is_small(const Kernel& kernel) {
  const Program* program = program_of(kernel);
  const auto* matmul = std::get_if<MatmulKernel>(&kernel);
  return program &&
         program->rows * program->cols * (matmul ? std::max<int64_t>(matmul->chunk, 128) : 128) <=
             1 << 28;
}

/// Whether `writer` writes to a buffer that `other` reads. Two kernels never write the same
/// element, unless the later one reads it.
bool feeds(const Kernel& writer, const Kernel& other) {
  bool found = false;
  for_each_access(writer, [&](const Access& written, bool writes) {
    if (!writes) return;
    for_each_access(other, [&](const Access& access, bool also_writes) {
      found = found || (!also_writes && access.buffer == written.buffer);
    });
  });
  return found;
}

}  // namespace

void group_kernels(Plan& plan, bool enabled) {
  for (const Kernel& kernel : plan.kernels) {
    const auto can_run_beside = [&](const Kernel& member) {
      return is_small(member) && !feeds(member, kernel) && !feeds(kernel, member);
    };
    const bool joins = enabled && !plan.groups.empty() && plan.groups.back().size < largest_group &&
                       is_small(kernel) &&
                       std::ranges::all_of(plan.kernels_of(plan.groups.back()), can_run_beside);
    if (joins) {
      ++plan.groups.back().size;
    } else {
      plan.groups.push_back({static_cast<size_t>(&kernel - plan.kernels.data()), 1});
    }
  }
}

}  // namespace fg
