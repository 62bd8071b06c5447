#include "runtime/range_guard.h"

#include <cstring>

#include "fusegrad/ops.h"
#include "graph/integers.h"

namespace fg {
namespace {

[[noreturn]] void refuse(const RangeCheck& check, int32_t index) {
  throw InputError(
      std::format("{} {} is outside the range 0 to {}", check.subject, index, check.bound - 1));
}

/// Behind those that show every element.
const Node& behind_views(const Graph& graph, NodeId id) {
  const Op op = graph[id].op;
  const bool shows_all = op == Op::Reshape || op == Op::Permute || op == Op::Broadcast;
  return shows_all ? behind_views(graph, graph[id].inputs[0]) : graph[id];
}

}  // namespace

RangeGuard::RangeGuard(Trace& trace) {
  for (const RangeCheck& check : trace.checks) {
    const Node& node = behind_views(trace.graph, check.ids);
    const bool is_sum = node.op == Op::Map && node.scalar == ScalarOp::Add &&
                        behind_views(trace.graph, node.inputs[1]).op == Op::Constant;
    const Node& base = is_sum ? behind_views(trace.graph, node.inputs[0]) : node;
    const bool always_fits = node.op == Op::Iota
                                 ? node.elements() <= check.bound
                                 : node.op == Op::Constant && node.value >= 0 &&
                                       node.value < static_cast<double>(check.bound);
    if (base.op == Op::Input) {
      const double added = is_sum ? behind_views(trace.graph, node.inputs[1]).value : 0;
      on_host_.push_back({base.index, static_cast<int64_t>(added), check});
    } else if (!always_fits) {
      on_device_.push_back(check);
    }
  }
  if (on_device_.empty()) return;

  Tensor fault = fault_;
  for (int number = 1; const RangeCheck& check : on_device_) {
    const Tensor ids = trace.tensor(check.ids);
    Tensor bad = (ids < 0) | (ids >= check.bound);
    if (check.ignored) bad = bad & (ids != *check.ignored);
    const Tensor report =
        where(arange(2) == 0, number++, max(where(bad, ids, std::numeric_limits<int32_t>::min())));
    fault = where(max(bad) & (slice(fault, 0, 0, 1) == 0), report, fault);
  }
  fault_.assign(fault);
  trace.graph.outputs.push_back(trace.id(fault));
}

void RangeGuard::check_inputs(const Inputs& inputs) const {
  for (const auto& [position, added, check] : on_host_) {
    // First a pass with no exit, which the compiler can turn into vectors.
    const auto [shift, bound] =
        std::array{static_cast<uint32_t>(added), static_cast<uint32_t>(check.bound)};
    uint32_t outside = 0;
    for (const uint32_t given : inputs[position].ints()) outside |= given + shift >= bound ? 1 : 0;
    if (outside == 0) continue;
    for (const int32_t given : inputs[position].ints()) {
      const auto index = static_cast<int32_t>(given + added);
      if ((index < 0 || index >= check.bound) && index != check.ignored) refuse(check, index);
    }
  }
}

void RangeGuard::check_outputs(std::span<const std::byte> outputs) const {
  std::array<int32_t, 2> fault{};
  std::memcpy(fault.data(), outputs.last(sizeof fault).data(), sizeof fault);
  if (fault[0] == 0) return;
  fault_.set(Array({2}, DType::i32));
  refuse(on_device_.at(fault[0] - 1), fault[1]);
}

}  // namespace fg
