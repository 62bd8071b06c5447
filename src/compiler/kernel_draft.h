// One kernel while it is being built: turns graph nodes into its scalar program.
#pragma once

#include <map>
#include <set>

#include "compiler/plan.h"

namespace fg {

/// Where a value lies in memory, and the drafts that write it.
struct Home {
  Access access;  // one axis: the node's elements in row-major order
  std::set<int> writers;
};

/// For each node of the graph, its home if it has one yet.
using Homes = std::vector<std::optional<Home>>;

class KernelDraft {
 public:
  /// A map kernel with the grid [1, size]. It becomes a row kernel if a reduction is added.
  KernelDraft(const Graph& graph, const Homes& homes, int64_t size);
  /// Any other kernel. If it has an epilogue, that starts from `product`, the node it computes.
  KernelDraft(const Graph& graph, const Homes& homes, Kernel kernel, NodeId product);

  /// Makes the kernel write node `id` to `destination`, inlining every node that has no home.
  /// On failure the draft is spoilt, so try a copy. `self` is the draft's number, if it has one.
  bool add(NodeId id, const Access& destination, int self = -1);

  /// After a failure, the node whose layout was in the way; in row-major order it would not be.
  NodeId obstacle() const { return obstacle_; }
  /// The drafts whose results it reads.
  std::set<int> dependencies;

  const Kernel& kernel() const { return kernel_; }
  /// The kernel in its final form.
  Kernel finish() const;

 private:
  Program& program() { return *program_of(kernel_); }
  /// The grid of a value that has one element for each row.
  Layout per_row();
  bool add_slice(const Node& node, const Access& whole);
  bool adopt_reduction(const Layout& grid);

  /// The program's value for the elements of node `id` at the row-major positions `index`.
  std::optional<int> lower(NodeId id, const Layout& index);
  std::optional<int> compute(NodeId id, const Layout& index);
  std::optional<int> load(NodeId id, Instruction instruction,
                          const std::optional<Layout>& addresses);
  std::optional<int> gather(NodeId id, const Layout& index);
  std::nullopt_t blame(NodeId id);
  int push(Instruction instruction);

  const Graph* graph_;
  const Homes* homes_;
  Kernel kernel_;
  Layout grid_;  // for each point, its row-major position in a value of the kernel's full size
  std::map<std::pair<NodeId, Layout>, int> values_;
  int self_ = -1;
  NodeId obstacle_ = -1;
};

}  // namespace fg
