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

bool shows_every_element(Op op) {
  return op == Op::Reshape || op == Op::Permute || op == Op::Broadcast;
}

}  // namespace

RangeGuard::RangeGuard(Trace& trace) {
  for (const RangeCheck& check : trace.checks) {
    NodeId source = check.ids;
    while (shows_every_element(trace.graph[source].op)) source = trace.graph[source].inputs[0];
    const Node& node = trace.graph[source];
    const bool always_fits = node.op == Op::Iota
                                 ? node.elements() <= check.bound
                                 : node.op == Op::Constant && node.value >= 0 &&
                                       node.value < static_cast<double>(check.bound);
    if (node.op == Op::Input) {
      on_host_.emplace_back(node.index, check);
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
  for (const auto& [position, check] : on_host_) {
    for (const int32_t index : inputs[position].ints()) {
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
