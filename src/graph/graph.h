// The traced program, as plain data: a list of nodes in which each comes after its inputs.
#pragma once

#include <string>
#include <vector>

#include "graph/scalar_ops.h"

namespace fg {

using NodeId = int32_t;

enum class Op : uint8_t {
  Input,      // the function's argument number `index`
  State,      // Graph::states[index], as it was before the call
  Constant,   // `value` everywhere
  Iota,       // each element's own row-major position
  Map,        // `scalar` of inputs that all have this shape
  Reduce,     // combines by `scalar` along `axes`, which keep size 1
  Scan,       // the running sum along `axis`
  TopK,       // the positions of the largest along the last axis, in order; NaN counts as infinity
  AllReduce,  // the sum over the ranks
  Reshape,    //
  Permute,    // axis i is the input's axis axes[i]
  Slice,      // along `axis`, element i is the input's index + i * step
  Windows,    // `axis` becomes two; element (i, j) is the input's i * step + j
  Broadcast,  // repeats axes of size 1; the rank stays
  Concat,     // along `axis`
  Matmul,     // [..., m, k] and [..., k, n] with equal leading sizes
  Gather,     // table [b, rows, c] and ids [b, n] give [b, n, c]; ids are clamped
  Scatter,    // its transpose: updates [b, n, c] and ids [b, n] are summed into [b, rows, c]
  Bag,        // table [rows, c], ids and weights [n, k] give [n, c]: weighted sums of rows; ids are
              // clamped
  Unbag,      // its transpose: [n, c], ids and weights give [rows, c]
  UpdateSlice,    // x, with the second input along `axis` from the third: a start for each first
                  // index
  Attention,      // see AttentionInput; results: the output, and each row's log-sum-exp
  AttentionGrad,  // see AttentionInput; results: the gradients of q, k and v
  Result,         // result number `index` of a node that has several
};

/// The inputs of Attention, and from `LogSumExp` on those that AttentionGrad adds.
struct AttentionInput {
  enum Position : uint8_t {
    Query,
    Key,
    Value,
    Mask,        // [batch, heads, queries, keys]
    Length,      // [batch, 1, 1, 1]
    DropoutKey,  // a scalar
    LogSumExp,   // [batch, heads, queries, 1]
    Delta,       // [batch, heads, queries, 1]: each output row times its gradient
    OutputGrad,
  };
};

struct AttentionParams {
  bool causal = false;
  double scale = 1;
  double dropout = 0;
  int64_t first_pair = 0;  // dropout numbers the pairs of query and key from here
};

struct Node {
  Op op;
  DType dtype;
  Shape shape;
  std::vector<NodeId> inputs{};
  ScalarOp scalar = ScalarOp::Add;
  Axes axes{};
  int axis = 0;
  int64_t index = 0;
  int64_t step = 1;
  double value = 0;
  AttentionParams attention{};
  bool is_repeated = false;  // computed again on purpose, and so not merged with its original
  CallSite site{};           // the user's line that made it

  int64_t elements() const { return shape.elements(); }
};

/// A variable's place. Two states may overlap, as a weight and the flat vector of all weights do.
struct StateRef {
  std::string name;
  int block;
  int64_t offset;
};

/// After the call, the elements of `value` stand at the place of Graph::states[state].
struct Update {
  int state;
  NodeId value;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<NodeId> outputs;
  std::vector<Update> updates;
  std::vector<StateRef> states;
  std::vector<int64_t> block_sizes;
  std::vector<int64_t> input_sizes;

  const Node& operator[](NodeId id) const { return nodes[id]; }
};

/// Whether the op only renames elements of its one input.
constexpr bool is_view(Op op) { return op >= Op::Reshape && op <= Op::Broadcast; }

/// The node that `id` is a view of, or `id` itself.
NodeId view_source(const Graph& graph, NodeId id);

/// The shapes of the results of Attention or AttentionGrad.
std::vector<Shape> result_shapes(const Graph& graph, const Node& node);

/// "net.cpp:12", or nothing if the site is unknown.
std::string to_string(const CallSite& site);
/// Names a node for a user: "matmul [128, 10] at net.cpp:12".
std::string describe(const Graph& graph, NodeId id);
std::string to_string(const Graph& graph);

}  // namespace fg
