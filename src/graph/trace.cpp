#include "graph/trace.h"

#include <atomic>
#include <utility>

#include "fusegrad/ops.h"
#include "fusegrad/random.h"
#include "graph/integers.h"
#include "graph/storage.h"

namespace fg {
namespace {

thread_local Trace* current_trace = nullptr;

bool inside_library(std::string_view path) {
  constexpr std::string_view this_file = CallSite::current().file_name();
  constexpr std::string_view sources = this_file.substr(0, this_file.rfind("graph"));
  return path.starts_with(sources) || path.find("include/fusegrad/") != std::string_view::npos;
}

[[noreturn]] void refuse(const Tensor& tensor) {
  if (!tensor.defined()) fail("tensor", "it was never given a value");
  fail("tensor", "it belongs to another compiled function; pass it in, or keep it in a Variable");
}

}  // namespace

RandomState::RandomState(uint64_t seed_value)
    : seed(Array({}, {static_cast<int32_t>(Random(seed_value).bits())}), "random.seed"),
      calls(Shape{}, DType::i32, "random.calls") {}

Trace& Trace::current() {
  if (!current_trace) {
    throw TraceError("tensors exist only inside a function that is given to fg::compile");
  }
  return *current_trace;
}

Tensor Trace::add(Node node, const std::vector<Tensor>& inputs) {
  if (std::ranges::any_of(node.shape, [](int64_t size) { return size < 0; })) {
    fail("shape", "{} has a negative size", node.shape);
  }
  for (const Tensor& input : inputs) node.inputs.push_back(id(input));
  node.site = site;
  graph.nodes.push_back(std::move(node));
  return tensor(count(graph.nodes) - 1);
}

Tensor Trace::input(const Shape& shape, DType dtype) {
  graph.input_sizes.push_back(shape.elements());
  return add(
      {.op = Op::Input, .dtype = dtype, .shape = shape, .index = count(graph.input_sizes) - 1});
}

Tensor Trace::tensor(NodeId id) {
  Tensor result;
  result.trace_ = number_;
  result.node_ = id;
  return result;
}

NodeId Trace::id(const Tensor& tensor) const {
  if (tensor.trace_ != number_) refuse(tensor);
  return tensor.node_;
}

const Node& Trace::node(const Tensor& tensor) {
  for (const Trace* trace = current_trace; trace; trace = trace->outer_) {
    if (trace->number_ == tensor.trace_) return trace->graph[tensor.node_];
  }
  refuse(tensor);
}

int Trace::state_of(const Variable& variable) {
  const auto [known, is_new] = state_numbers_.try_emplace(variable.slot_, count(graph.states));
  const int state = known->second;
  if (is_new) {
    const auto [storage, offset] = variable.slot_->position();
    const auto [block, is_new_block] = block_numbers_.try_emplace(storage.get(), count(blocks));
    if (is_new_block) {
      blocks.push_back(storage);
      graph.block_sizes.push_back(storage->size());
    }
    graph.states.push_back({variable.name(), block->second, offset});
    state_values_.push_back(id(add(
        {.op = Op::State, .dtype = variable.dtype(), .shape = variable.shape(), .index = state})));
  }
  const StateRef& place = graph.states[state];
  for (const Update& update : graph.updates) {
    const StateRef& other = graph.states[update.state];
    if (update.state != state && other.block == place.block &&
        other.offset < place.offset + variable.shape().elements() &&
        place.offset < other.offset + graph[update.value].elements()) {
      fail("variable", "'{}' is used after '{}', which overlaps it, was assigned", place.name,
           other.name);
    }
  }
  return state;
}

Tensor Trace::read(const Variable& variable) {
  const int state = state_of(variable);
  return tensor(state_values_[state]);
}

void Trace::assign(const Variable& variable, const Tensor& value) {
  const int state = state_of(variable);
  state_values_[state] = id(value);
  std::erase_if(graph.updates, [&](const Update& update) { return update.state == state; });
  graph.updates.push_back({state, id(value)});
}

TraceScope::TraceScope() {
  static std::atomic<uint32_t> traces = 0;
  while (trace_->number_ == 0) trace_->number_ = ++traces;
  trace_->outer_ = std::exchange(current_trace, trace_.get());
}

TraceScope::~TraceScope() { current_trace = trace_->outer_; }

Tensor emit(Node node, const std::vector<Tensor>& inputs) {
  return Trace::current().add(std::move(node), inputs);
}

void note_call_site(const CallSite& site) {
  if (current_trace && site.line() != 0 && !inside_library(site.file_name()))
    current_trace->site = site;
}

std::string at_call_site(std::string_view op) {
  std::string text = current_trace ? to_string(current_trace->site) : "";
  append(text, ": ", op);
  return text;
}

Tensor capture(std::string name, const Operand& x) {
  Trace& trace = Trace::current();
  trace.captures.emplace_back(std::move(name), trace.id(x));
  return x;
}

bool is_training() { return Trace::current().training; }

int64_t piece_elements() { return Trace::current().piece_elements; }

Shape Tensor::shape() const { return Trace::node(*this).shape; }
DType Tensor::dtype() const { return Trace::node(*this).dtype; }

int64_t Tensor::size(int axis, CallSite site) const {
  note_call_site(site);
  if (axis < -rank() || axis >= rank()) fail("size", "{} has no axis {}", shape(), axis);
  return shape()[axis];
}

Operand::Operand(const Tensor& tensor, CallSite site) : Tensor(tensor) { note_call_site(site); }

Operand::Operand(const Variable& variable, CallSite site) {
  note_call_site(site);
  Tensor::operator=(Trace::current().read(variable));
}

// An integer too large for i32, such as a count of tokens, is still a good factor for floats.
Operand::Operand(double number, DType dtype, CallSite site)
    : Tensor(full({}, number, representable(number, dtype) == number ? dtype : DType::f32, site)) {}

}  // namespace fg
