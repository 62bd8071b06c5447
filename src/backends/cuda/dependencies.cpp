#include "backends/cuda/dependencies.h"

#include "graph/integers.h"

namespace fg::cuda {
namespace {

struct Touch {
  int arena;
  int64_t first, end;  // in halves of words
  bool writes;
};

std::vector<Touch> touches_of(const Kernel& kernel, const Plan& plan) {
  std::vector<Touch> touches;
  for_each_reach(kernel, [&](BufferId id, int64_t first, int64_t end, bool writes) {
    const Buffer& buffer = plan.buffers[id];
    const int64_t scale = buffer.is_half ? 1 : 2;
    touches.push_back(
        {buffer.arena, 2 * buffer.offset + first * scale, 2 * buffer.offset + end * scale, writes});
  });
  return touches;
}

bool conflict(const std::vector<Touch>& some, const std::vector<Touch>& others) {
  return std::ranges::any_of(some, [&](const Touch& a) {
    return std::ranges::any_of(others, [&](const Touch& b) {
      return (a.writes || b.writes) && a.arena == b.arena && a.first < b.end && b.first < a.end;
    });
  });
}

}  // namespace

std::vector<std::vector<int>> dependencies_of(const Plan& plan) {
  // Further back than this a kernel waits anyway, which keeps the search linear.
  constexpr int horizon = 256;
  std::vector<std::vector<Touch>> touches;
  std::vector<std::vector<int>> dependencies(plan.kernels.size());
  for (int kernel = 0; kernel < count(plan.kernels); ++kernel) {
    touches.push_back(touches_of(plan.kernels[kernel], plan));
    const int oldest = std::max(kernel - 2 * horizon, 0);
    std::vector<bool> is_implied(kernel - oldest);
    for (int earlier = kernel - 1; earlier >= oldest; --earlier) {
      if (!is_implied[earlier - oldest]) {
        if (kernel - earlier <= horizon && !conflict(touches[kernel], touches[earlier])) continue;
        dependencies[kernel].push_back(earlier);
      }
      for (const int before : dependencies[earlier]) {
        if (before >= oldest) is_implied[before - oldest] = true;
      }
    }
  }
  return dependencies;
}

}  // namespace fg::cuda
