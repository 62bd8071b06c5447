#include "compiler/limits.h"

#include <set>

#include "fusegrad/error.h"
#include "graph/format.h"
#include "graph/integers.h"

namespace fg {
namespace {

constexpr std::string_view advice = "use a smaller batch or a smaller model";

const Kernel* overbound_kernel(const Plan& plan, const Target& target) {
  for (const Kernel& kernel : plan.kernels) {
    std::set<int> arenas;
    for_each_access(kernel, [&](const Access& access, bool) {
      arenas.insert(plan.buffers[access.buffer].arena);
    });
    if (count(arenas) > target.kernel_arenas) return &kernel;
  }
  return nullptr;
}

}  // namespace

void check_tensor_sizes(const Graph& graph, const Target& target) {
  constexpr int64_t most = std::numeric_limits<int32_t>::max();
  for (NodeId id = 0; id < count(graph.nodes); ++id) {
    const Node& node = graph[id];
    if (node.elements() <= most || is_view(node.op) || node.op == Op::Constant) continue;
    throw LimitError(std::format("{} has {} elements, but a tensor on {} can have at most {}; {}",
                                 describe(graph, id), node.elements(), target.name, most, advice));
  }
}

bool fits_bindings(const Plan& plan, const Target& target) {
  return !overbound_kernel(plan, target);
}

void check_plan(const Plan& plan, const Target& target) {
  for (const Buffer& buffer : plan.buffers) {
    if (buffer.arena < 0 || buffer.words() * element_bytes <= target.arena_bytes) continue;
    throw LimitError(std::format("{} takes {}, but one buffer on {} holds at most {}; {}",
                                 buffer.name, format_bytes(buffer.words() * element_bytes),
                                 target.name, format_bytes(target.arena_bytes), advice));
  }
  int64_t bytes = 0;
  for (const Arena& arena : plan.arenas) bytes += arena.size * element_bytes;
  if (bytes > target.total_bytes) {
    throw LimitError(std::format("this needs {} of memory, but {} has {}; {}", format_bytes(bytes),
                                 target.name, format_bytes(target.total_bytes), advice));
  }
  if (const Kernel* kernel = overbound_kernel(plan, target)) {
    throw LimitError(
        std::format("{} needs more than the {} buffers that a kernel on {} can use; {}",
                    summary(*kernel), target.kernel_arenas, target.name, advice));
  }
}

}  // namespace fg
