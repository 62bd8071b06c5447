#include "runtime/replay.h"

#include "compiler/compile.h"
#include "graph/integers.h"
#include "graph/storage.h"
#include "runtime/stages.h"

namespace fg {

Replay::Replay(Trace& trace, const std::vector<std::string>& names,
               std::shared_ptr<Backend> backend, bool fused)
    : backend_(std::move(backend)),
      guard_(trace),
      graph_(trace.graph),
      plan_(compile_graph(graph_, backend_->target(), fused)) {
  for (const std::shared_ptr<Storage>& block : trace.blocks)
    blocks_.emplace_back(block, block->generation());
  const std::scoped_lock lock(backend_->in_use);
  allocate_arenas();
  executable_ = build_in_stages(*backend_, plan_, arenas_);

  int64_t offset = 0;
  for (int output = 0; output < count(names); ++output) {
    const Node& node = graph_[graph_.outputs[output]];
    layout_->outputs.push_back({node.shape, node.dtype, offset, names[output]});
    offset += node.elements();
  }
  if (guard_.has_output()) layout_->verify = std::bind_front(&RangeGuard::check_outputs, guard_);
}

void Replay::allocate_arenas() {
  auto& temporaries = backend_->temporaries_by_size;
  std::erase_if(temporaries, [](const auto& entry) { return entry.second.expired(); });
  for (const Arena& arena : plan_.arenas) {
    if (arena.block >= 0) {
      Storage& storage = *blocks_[arena.block].first;
      storage.place_on(*backend_);
      arenas_.push_back(storage.memory());
      continue;
    }
    std::shared_ptr<Memory> shared;  // held at once, or another thread might free it
    if (std::any_of(temporaries.lower_bound(arena.size), temporaries.end(), [&](const auto& entry) {
          shared = entry.second.lock();
          return shared && std::ranges::find(arenas_, shared) == arenas_.end();
        })) {
      arenas_.push_back(shared);
    } else {
      temporaries.emplace(arena.size, arenas_.emplace_back(backend_->allocate(arena.size)));
    }
  }
}

// A trace starts with its inputs.
bool Replay::takes(const Inputs& inputs) const {
  if (inputs.size() != graph_.input_sizes.size()) return false;
  for (NodeId id = 0; id < count(inputs); ++id) {
    if (graph_[id].shape != inputs[id].shape() || graph_[id].dtype != inputs[id].dtype())
      return false;
  }
  return true;
}

bool Replay::is_stale() const {
  return std::ranges::any_of(
      blocks_, [](const auto& block) { return block.first->generation() != block.second; });
}

void Replay::upload(const Inputs& inputs) {
  guard_.check_inputs(inputs);
  for (size_t position = 0; position < inputs.size(); ++position) {
    const Buffer& buffer = plan_.buffers[plan_.inputs[position]];
    if (buffer.arena >= 0) arenas_[buffer.arena]->write(buffer.offset, inputs[position].bytes());
  }
}

/// One that no Result refers to any more. A few are kept; a caller who holds more pays for them.
std::shared_ptr<Readback> Replay::free_readback() {
  constexpr size_t most_kept = 8;
  for (const std::shared_ptr<Readback>& readback : readbacks_) {
    if (readback.use_count() == 1) return readback;
  }
  if (readbacks_.size() == most_kept) readbacks_.erase(readbacks_.begin());
  return readbacks_.emplace_back(executable_->make_readback());
}

Result Replay::run(const Inputs& inputs) {
  const std::scoped_lock lock(backend_->in_use);
  std::shared_ptr<Readback> outputs = free_readback();
  upload(inputs);
  executable_->launch(*outputs);
  return {std::move(outputs), layout_};
}

std::vector<KernelTime> Replay::profile(const Inputs& inputs) {
  const std::scoped_lock lock(backend_->in_use);
  upload(inputs);
  const std::vector<std::string> names = executable_->launches();
  std::vector<KernelTime> times;
  for (const double seconds : executable_->profile())
    times.push_back({names[times.size()], seconds});
  return times;
}

Listing Replay::listing() const {
  return {to_string(graph_), to_string(plan_), executable_->sources(),
          count(executable_->launches())};
}

}  // namespace fg
