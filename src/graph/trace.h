// The recording of model code into a Graph.
#pragma once

#include <map>
#include <optional>

#include "fusegrad/error.h"
#include "fusegrad/ops.h"
#include "fusegrad/ranks.h"
#include "fusegrad/variable.h"
#include "graph/format.h"
#include "graph/graph.h"

namespace fg {

class Storage;

/// A promise, kept at run time, that every element of `ids` lies in [0, bound) or is `ignored`.
struct RangeCheck {
  NodeId ids;
  int64_t bound;
  std::optional<int32_t> ignored;
  std::string subject;  // "net.cpp:12: embedding: id"
};

/// What random ops derive their keys from: two i32 scalars.
struct RandomState {
  Variable seed;
  Variable calls;

  explicit RandomState(uint64_t seed_value);
};

struct CustomGradient {
  std::vector<NodeId> inputs;
  GradientRule rule;
};

struct Trace {
  Graph graph;
  std::vector<std::shared_ptr<Storage>> blocks;  // what StateRef::block numbers
  std::vector<RangeCheck> checks;
  std::vector<std::pair<std::string, NodeId>> captures;
  std::map<NodeId, CustomGradient> custom_gradients;
  std::map<NodeId, NodeId> recomputed;  // from the last node of each such range to its first
  std::vector<std::pair<Array, Variable>> small_constants;
  std::optional<RandomState> random;
  Tensor call_key;  // made from `random` on first use
  int random_sites = 0;
  bool training = false;
  Ranks ranks;
  int64_t piece_elements = usual_piece_elements;
  bool stores_f16 = false;  // whether products have so narrow a range
  CallSite site;            // the user's line that was passed last

  /// The trace that this thread records into. Throws if there is none.
  static Trace& current();

  Tensor add(Node node, const std::vector<Tensor>& inputs = {});
  Tensor input(const Shape& shape, DType dtype);
  Tensor tensor(NodeId id);
  /// Throws if `tensor` is undefined or comes from another trace.
  NodeId id(const Tensor& tensor) const;
  static const Node& node(const Tensor& tensor);

  Tensor read(const Variable& variable);
  void assign(const Variable& variable, const Tensor& value);

 private:
  friend class TraceScope;
  int state_of(const Variable& variable);

  uint32_t number_ = 0;
  Trace* outer_ = nullptr;  // the one that was current before
  std::map<const Storage*, int> block_numbers_;
  std::map<std::shared_ptr<VariableSlot>, int> state_numbers_;
  std::vector<NodeId> state_values_;
};

/// Records into a new trace while it lives.
class TraceScope {
 public:
  TraceScope();
  ~TraceScope();
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;

  Trace* operator->() const { return trace_.get(); }
  Trace& operator*() const { return *trace_; }

 private:
  std::unique_ptr<Trace> trace_ = std::make_unique<Trace>();
};

/// Adds a node to the current trace.
Tensor emit(Node node, const std::vector<Tensor>& inputs = {});

/// Remembers `site` unless it lies inside the library.
void note_call_site(const CallSite& site);

/// "net.cpp:12: matmul"
std::string at_call_site(std::string_view op);

template <class... Args>
[[noreturn]] void fail(std::string_view op, std::format_string<Args...> problem, Args&&... args) {
  throw TraceError(at_call_site(op) + ": " + std::format(problem, std::forward<Args>(args)...));
}

}  // namespace fg
