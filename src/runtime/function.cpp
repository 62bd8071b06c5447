#include "fusegrad/function.h"

#include <list>

#include "fusegrad/random.h"
#include "graph/integers.h"
#include "runtime/replay.h"

namespace fg {
namespace {

/// Makes outputs of the captures that `patterns` ask for, and appends their names.
void add_captures(Trace& trace, const std::vector<std::string>& patterns,
                  std::vector<std::string>& names) {
  std::string offered;
  for (const auto& [name, node] : trace.captures) {
    append(offered, ", ", name);
    if (std::ranges::none_of(patterns,
                             [&](const std::string& pattern) { return matches(pattern, name); }))
      continue;
    if (std::ranges::find(names, name) != names.end()) {
      throw TraceError(std::format("capture: two values have the name '{}'", name));
    }
    names.push_back(name);
    trace.graph.outputs.push_back(node);
  }
  for (const std::string& pattern : patterns) {
    if (std::ranges::any_of(trace.captures,
                            [&](const auto& capture) { return matches(pattern, capture.first); }))
      continue;
    throw TraceError(std::format("capture: nothing is named '{}'; the function offers {}", pattern,
                                 offered.empty() ? "none" : offered));
  }
}

}  // namespace

bool matches(std::string_view pattern, std::string_view name) {
  // After a mismatch, the last star takes one more character.
  size_t star = std::string_view::npos;
  size_t resume = 0;
  size_t at = 0;
  for (size_t next = 0; next < name.size();) {
    if (at < pattern.size() && pattern[at] == '*') {
      star = at++;
      resume = next;
    } else if (at < pattern.size() && pattern[at] == name[next]) {
      ++at;
      ++next;
    } else if (star != std::string_view::npos) {
      at = star + 1;
      next = ++resume;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

Inputs::Inputs(const std::vector<Array>& arrays) : size_(arrays.size()) {
  if (size_ > most)
    throw LimitError(std::format("a function takes at most {} inputs, not {}", most, size_));
  std::ranges::transform(arrays, arrays_.begin(), [](const Array& array) { return &array; });
}

const Array& Inputs::operator[](size_t position) const {
  if (position >= size_) throw InputError(std::format("there is no input {}", position));
  return *arrays_[position];
}

Tensors Body::operator()(const Tensors& inputs) const {
  if (arity_ >= 0 && count(inputs) != arity_) {
    throw InputError(std::format("the function takes {} input{}, but got {}", arity_,
                                 arity_ == 1 ? "" : "s", inputs.size()));
  }
  return code_(inputs);
}

struct Function::Shared {
  Body body;
  CompileOptions options;
  Device device = options.device ? *options.device : default_device();
  RandomState random{next_seed()};
  std::list<Replay> replays{};  // the last used comes first
  int compilations = 0;

  Replay& replay_for(const Inputs& inputs) {
    const auto found =
        std::ranges::find_if(replays, [&](const Replay& replay) { return replay.takes(inputs); });
    if (found != replays.end() && !found->is_stale()) {
      replays.splice(replays.begin(), replays, found);
      return replays.front();
    }
    replays.remove_if(std::mem_fn(&Replay::is_stale));
    if (!replays.empty() && count(replays) >= options.cached_shapes) replays.pop_back();
    return compile_for(inputs);
  }

  Replay& compile_for(const Inputs& inputs) {
    const TraceScope trace;
    trace->random = random;
    trace->training = options.training;
    trace->ranks = ranks();
    trace->piece_elements = device.backend()->target().piece_elements;
    trace->stores_f16 = device.info().precision == Precision::f16;
    Tensors arguments;
    for (size_t i = 0; i < inputs.size(); ++i)
      arguments.push_back(trace->input(inputs[i].shape(), inputs[i].dtype()));
    for (const Tensor& output : body(arguments)) trace->graph.outputs.push_back(trace->id(output));
    std::vector<std::string> names(trace->graph.outputs.size());
    add_captures(*trace, options.captures, names);
    ++compilations;
    return replays.emplace_front(*trace, names, device.backend(), options.fused);
  }
};

Function::Function(Body body, CompileOptions options)
    : shared_(std::make_shared<Shared>(std::move(body), std::move(options))) {}

Result Function::call(const Inputs& inputs) const {
  return shared_->replay_for(inputs).run(inputs);
}

Listing Function::listing(const Inputs& inputs) const {
  return shared_->replay_for(inputs).listing();
}

std::vector<KernelTime> Function::profile(const Inputs& inputs) const {
  return shared_->replay_for(inputs).profile(inputs);
}

int Function::compilations() const { return shared_->compilations; }

const Device& Function::device() const { return shared_->device; }

NamedVariables Function::random_state() const {
  return {{"random.seed", shared_->random.seed}, {"random.calls", shared_->random.calls}};
}

}  // namespace fg
