#include "compiler/choose_stored.h"

#include <limits>
#include <set>

#include "graph/integers.h"
#include "graph/sorting.h"

namespace fg {
namespace {

constexpr int repeat_cost = 48;       // the most that is computed twice rather than stored
constexpr int broadcast_cost = 4;     // the most that is computed again for each repeated element
constexpr int expression_cost = 160;  // keeps kernels, and the recursion that builds them, bounded

bool is_elementwise(Op op) { return op == Op::Map || op == Op::Gather; }

/// What it takes to compute a node inside its reader.
struct Expression {
  int cost = 0;
  std::set<NodeId> loads;
};

class Chooser {
 public:
  Chooser(const Graph& graph, int64_t most_loads)
      : graph_(graph),
        most_loads_(most_loads),
        choices_(graph.nodes.size()),
        readers_(choices_.size()),
        broadcast_(choices_.size()),
        exact_(choices_.size()),
        expressions_(choices_.size()) {}

  std::vector<StoreChoice> choose() {
    find_readers();
    for (NodeId id = 0; id < count(graph_.nodes); ++id) decide(id);
    find_repeatable();
    return choices_;
  }

 private:
  void require_in_memory(NodeId id) {
    id = view_source(graph_, id);
    if (is_elementwise(graph_[id].op)) choices_[id].stored = true;
  }

  /// A float that is computed twice may round differently, where a * b + c is contracted only once.
  /// `x == max(x)` has to see the very bits that the maximum saw.
  bool tests_equality(const Node& node) const {
    return node.op == Op::Map &&
           (node.scalar == ScalarOp::Equal || node.scalar == ScalarOp::NotEqual) &&
           std::ranges::all_of(node.inputs, [&](NodeId input) {
             return graph_[input].dtype == DType::f32 && graph_[input].op != Op::Constant;
           });
  }

  void find_readers() {
    for (NodeId id = count(graph_.nodes) - 1; id >= 0; --id) {
      const Node& node = graph_[id];
      for (const NodeId input : std::set(node.inputs.begin(), node.inputs.end())) {
        readers_[input] += is_view(node.op) ? readers_[id] : 1;
        if (is_view(node.op) && (node.elements() > graph_[input].elements() || broadcast_[id]))
          broadcast_[input] = true;
        const bool inlines = is_view(node.op) || node.op == Op::Map || node.op == Op::Reduce ||
                             node.op == Op::Concat || node.op == Op::UpdateSlice ||
                             (node.op == Op::Gather && input != node.inputs[0]);
        if (!inlines) require_in_memory(input);
        if (tests_equality(node)) {
          require_in_memory(input);
          exact_[view_source(graph_, input)] = true;
        }
      }
    }
    for (const NodeId output : graph_.outputs) require_in_memory(output);
    for (const Update& update : graph_.updates) require_in_memory(update.value);
  }

  Expression as_operand(NodeId id) const {
    id = view_source(graph_, id);
    const Op op = graph_[id].op;
    if (op == Op::Constant || op == Op::Iota) return {};
    return is_elementwise(op) && !choices_[id].stored ? expressions_[id] : Expression{0, {id}};
  }

  Expression combined(const Node& node) const {
    Expression all{node.op == Op::Map ? std::max(info(node.scalar).cost, 1) : repeat_cost, {}};
    for (const NodeId input : std::set(node.inputs.begin(), node.inputs.end())) {
      Expression operand = as_operand(input);
      all.cost += operand.cost;
      all.loads.merge(operand.loads);
    }
    return all;
  }

  /// Recomputing saves nothing if it reads more tensors of full size than storing would.
  bool cheap_to_repeat(NodeId id) const {
    const auto full_size = [&](NodeId load) {
      return 2 * graph_[load].elements() > graph_[id].elements();
    };
    const Expression& expression = expressions_[id];
    return graph_[id].op == Op::Map && expression.cost <= repeat_cost &&
           std::ranges::count_if(expression.loads, full_size) <= 1;
  }

  void decide(NodeId id) {
    const Node& node = graph_[id];
    if (!is_elementwise(node.op)) return;
    Expression& expression = expressions_[id] = combined(node);
    std::vector<NodeId> operands = node.inputs;
    sort_by(operands, [&](NodeId input) {
      const Expression operand = as_operand(input);
      return std::pair(-std::ssize(operand.loads), -operand.cost);
    });
    for (const NodeId operand : operands) {
      if (expression.cost <= expression_cost && count(expression.loads) <= most_loads_) break;
      require_in_memory(operand);
      expression = combined(node);
    }
    if (most_loads_ == 0 || (broadcast_[id] && expression.cost > broadcast_cost) ||
        (readers_[id] > 1 && !cheap_to_repeat(id))) {
      choices_[id].stored = true;
    }
  }

  void find_repeatable() {
    std::vector<NodeId> last_read(graph_.nodes.size(), -1);
    for (NodeId id = count(graph_.nodes) - 1; id >= 0; --id) {
      const Node& node = graph_[id];
      const bool inlined = is_view(node.op) || (is_elementwise(node.op) && !choices_[id].stored);
      for (const NodeId input : node.inputs) {
        last_read[input] = std::max(last_read[input], inlined ? last_read[id] : id);
      }
    }
    for (NodeId id = 0; id < count(graph_.nodes); ++id) {
      if (most_loads_ == 0 || !choices_[id].stored || exact_[id] || !cheap_to_repeat(id)) continue;
      NodeId until = std::numeric_limits<NodeId>::max();
      for (const NodeId load : expressions_[id].loads) {
        if (graph_[load].op != Op::State) until = std::min(until, last_read[load]);
      }
      choices_[id].repeatable_until = until;
    }
  }

  const Graph& graph_;
  int64_t most_loads_;
  std::vector<StoreChoice> choices_;
  std::vector<int> readers_;  // seen through views
  std::vector<bool> broadcast_;
  std::vector<bool> exact_;
  std::vector<Expression> expressions_;
};

}  // namespace

std::vector<StoreChoice> choose_stored(const Graph& graph, int64_t most_loads) {
  return Chooser(graph, most_loads).choose();
}

}  // namespace fg
