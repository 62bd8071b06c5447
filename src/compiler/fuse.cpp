#include "compiler/fuse.h"

#include <utility>

#include "compiler/choose_stored.h"
#include "compiler/place.h"
#include "compiler/schedule.h"
#include "graph/integers.h"

namespace fg {
namespace {

constexpr int long_ago = 8;  // in kernels: a value this old was kept for the backward pass

class Fuser {
 public:
  Fuser(const Graph& graph, const FusionOptions& options)
      : graph_(graph),
        options_(options),
        placements_(place(graph, plan_)),
        choices_(choose_stored(graph, options.enabled ? options.kernel_buffers - 1 : 0)),
        homes_(graph.nodes.size()),
        schedule_(options.kernel_buffers) {
    for (NodeId id = 0; id < count(graph.nodes); ++id) {
      if (graph[id].op == Op::Result) results_[{graph[id].inputs[0], graph[id].index}] = id;
    }
  }

  Plan run() {
    for (NodeId id = 0; id < count(graph_.nodes); ++id) visit(id);
    for (const Copy& copy : placements_.output_copies) perform({copy.source, copy.destination});
    update_state();
    plan_.kernels = schedule_.finish();
    return std::move(plan_);
  }

 private:
  void visit(NodeId id) {
    const std::optional<Access>& place = placements_.places[id];
    switch (graph_[id].op) {
      case Op::Input:
      case Op::State:
        homes_[id] = Home{place.value(), {}};
        return;
      case Op::Map:
      case Op::Gather:
        if (choices_[id].stored || place) store(id, destination(id));
        return;
      case Op::Reduce:
      case Op::UpdateSlice:
        return store(id, destination(id));
      case Op::Concat:
        return add_concat(id);
      case Op::Matmul:
        return add_matmul(id);
      case Op::Scatter:
        return add_scatter(id);
      case Op::Bag:
      case Op::Unbag:
        return add_bag(id);
      case Op::Scan:
        return add_scan(id);
      case Op::AllReduce:
        return add_all_reduce(id);
      case Op::TopK:
        return add_top_k(id);
      case Op::Attention:
      case Op::AttentionGrad:
        return add_attention(id);
      default:
        view_depths_[id] = is_view(graph_[id].op) ? view_depths_[graph_[id].inputs[0]] + 1 : 0;
        if (view_depths_[id] > 0 && view_depths_[id] % deepest_views == 0) materialize(id);
    }
  }

  Access destination(NodeId id) {
    const std::optional<Access>& place = placements_.places[id];
    return place ? *place : new_temporary(graph_, id, plan_);
  }

  void store(NodeId id, const Access& to) {
    const int writer = perform({id, to});
    homes_[id] = Home{to, {writer}};
  }

  /// Gives the node a home in row-major order, from which any view can be read.
  void materialize(NodeId id) { store(id, new_temporary(graph_, id, plan_)); }

  KernelDraft draft_alone(const Task& task) {
    const Node& node = graph_[task.node];
    const Node& grid = homes_[task.node]            ? node
                       : node.op == Op::Reduce      ? graph_[node.inputs[0]]
                       : node.op == Op::UpdateSlice ? graph_[node.inputs[1]]
                                                    : node;
    while (true) {
      KernelDraft draft(graph_, homes_, grid.elements());
      if (draft.add(task.node, task.destination)) return draft;
      materialize(draft.obstacle());
    }
  }

  /// Schedules the task after the kernels `after`, and returns the kernel that got it.
  int perform(const Task& task, const std::set<int>& after = {}) {
    KernelDraft alone = draft_alone(task);
    alone.dependencies.insert(after.begin(), after.end());
    const std::optional<int> joined = options_.enabled ? schedule_.join(task, alone) : std::nullopt;
    return joined ? *joined : schedule_.append(std::move(alone));
  }

  /// Every kernel reads the old state, so each update waits for the readers of what it overwrites.
  void update_state() {
    std::vector<Task> tasks;
    for (const Update& update : placements_.updates) {
      NodeId value = update.value;
      const int64_t size = graph_[value].elements();
      while (!homes_[value] && graph_[value].op == Op::Reshape) value = graph_[value].inputs[0];
      if (!homes_[value] || graph_[value].op == Op::State) materialize(value);
      tasks.push_back({value, state_access(graph_, update.state, size)});
    }
    for (const Task& task : tasks) perform(task, schedule_.readers_of(task.destination));
  }

  /// The node's elements at `index`, if they are in memory in a form that a layout can address.
  std::optional<Home> locate(NodeId id, const Layout& index) const {
    if (const std::optional<Home>& home = homes_[id]) {
      const std::optional<Layout> addresses = compose(home->access.layout, index);
      if (!addresses) return std::nullopt;
      return Home{{home->access.buffer, *addresses}, home->writers};
    }
    if (!is_view(graph_[id].op)) return std::nullopt;
    const std::optional<Layout> source = compose(view_layout(graph_, graph_[id]), index);
    return source ? locate(graph_[id].inputs[0], *source) : std::nullopt;
  }

  /// An operand of the kernel in the making, under the axes of `shape`.
  Access operand(NodeId id, const Shape& shape, bool must_be_plain = false) {
    const NodeId source = view_source(graph_, id);
    if (!homes_[source]) materialize(source);
    std::optional<Home> found = locate(id, row_major(shape));
    if (!found || (must_be_plain && !as_plain_tensor(found->access, shape))) {
      materialize(id);
      found = locate(id, row_major(shape));
    }
    operand_writers_.merge(found.value().writers);
    return found.value().access;
  }

  int append(Kernel kernel, NodeId id) {
    KernelDraft draft(graph_, homes_, std::move(kernel), id);
    draft.dependencies = std::exchange(operand_writers_, {});
    if (!program_of(draft.kernel())) return schedule_.append(std::move(draft));
    const Access to = destination(id);
    draft.add(id, to);
    const int writer = schedule_.append(std::move(draft));
    homes_[id] = Home{to, {writer}};
    return writer;
  }

  /// A weight's gradient needs the layer's input. If that is cheap to get from a value that is kept
  /// anyway, the last kernel writes it once more, and the forward pass's copy need not be kept.
  void recompute_if_cheap(NodeId id, NodeId reader) {
    if (!options_.rewrites_operands || choices_[id].repeatable_until < reader ||
        placements_.places[id])
      return;
    std::optional<Home> old = std::exchange(homes_[id], std::nullopt);
    if (schedule_.age(*old.value().writers.begin()) >= long_ago) {
      const Task task{id, new_temporary(graph_, id, plan_)};
      if (const std::optional<int> writer = schedule_.join_last(task, draft_alone(task))) {
        old = Home{task.destination, {*writer}};
      }
    }
    homes_[id] = std::move(old);
  }

  /// Many tiles read each element. So an operand that is scattered, as a convolution's filters are,
  /// is put in order once, unless that would enlarge it.
  Access matmul_operand(NodeId id, const Shape& shape) {
    Access access = operand(id, shape);
    const bool is_contiguous = innermost(access.layout.axes[1]).stride == 1 ||
                               innermost(access.layout.axes[2]).stride == 1;
    if (is_contiguous || graph_[id].elements() > graph_[view_source(graph_, id)].elements() ||
        homes_[id])
      return access;
    materialize(id);
    return operand(id, shape);
  }

  void add_matmul(NodeId id) {
    const Node& node = graph_[id];
    for (const NodeId input : node.inputs) recompute_if_cheap(view_source(graph_, input), id);
    const Shape& left = graph_[node.inputs[0]].shape;
    const int64_t batch = left.range(0, left.rank() - 2).elements();
    const auto [m, k, n] = std::array{left[-2], left[-1], node.shape[-1]};
    const bool is_cut = node.shape.rank() > left.rank();
    append(MatmulKernel{.batch = batch,
                        .m = m,
                        .n = n,
                        .k = k,
                        .parts = is_cut ? node.shape[0] : 1,
                        .chunk = is_cut ? node.step : k,
                        .a = matmul_operand(node.inputs[0], {batch, m, k}),
                        .b = matmul_operand(node.inputs[1], {batch, k, n}),
                        .program = {}},
           id);
  }

  void add_scatter(NodeId id) {
    const Node& node = graph_[id];
    const Shape& updates = graph_[node.inputs[0]].shape;
    append(ScatterKernel{.batch = updates[0],
                         .count = updates[1],
                         .rows = node.shape[1],
                         .ids = operand(node.inputs[1], updates.range(0, 2)),
                         .updates = operand(node.inputs[0], updates, true),
                         .program = {}},
           id);
  }

  void add_bag(NodeId id) {
    const Node& node = graph_[id];
    const auto input = [&](int position) {
      return operand(node.inputs[position], graph_[node.inputs[position]].shape, true);
    };
    const Shape& picks = graph_[node.inputs[1]].shape;
    const bool transposed = node.op == Op::Unbag;
    append(BagKernel{transposed,
                     picks[0],
                     picks[1],
                     (transposed ? node : graph_[node.inputs[0]]).shape[0],
                     input(0),
                     input(1),
                     input(2),
                     {}},
           id);
  }

  void add_scan(NodeId id) {
    const Node& node = graph_[id];
    const Shape grid{node.shape.range(0, node.axis).elements(), node.shape[node.axis],
                     node.shape.range(node.axis + 1, node.shape.rank()).elements()};
    const Access to = destination(id);
    const int writer = append(ScanKernel{grid[0],
                                         grid[1],
                                         grid[2],
                                         node.dtype,
                                         operand(node.inputs[0], grid),
                                         {to.buffer, compose(to.layout, row_major(grid)).value()}},
                              id);
    homes_[id] = Home{to, {writer}};
  }

  void add_all_reduce(NodeId id) {
    const int64_t size = graph_[id].elements();
    const Access to = new_temporary(graph_, id, plan_);
    const int writer =
        append(AllReduceKernel{size, operand(graph_[id].inputs[0], {size}, true), to}, id);
    homes_[id] = Home{to, {writer}};
    if (placements_.places[id]) store(id, destination(id));
  }

  void add_top_k(NodeId id) {
    const Node& input = graph_[graph_[id].inputs[0]];
    const auto [rows, length, k] =
        std::array{input.shape.with(-1, 1).elements(), input.shape[-1], graph_[id].shape[-1]};
    const Access to = destination(id);
    const int writer =
        append(TopKKernel{rows,
                          length,
                          k,
                          input.dtype,
                          operand(graph_[id].inputs[0], {rows, length}),
                          {to.buffer, compose(to.layout, row_major({rows, k})).value()}},
               id);
    homes_[id] = Home{to, {writer}};
  }

  void add_attention(NodeId id) {
    using enum AttentionInput::Position;
    const Node& node = graph_[id];
    const auto input = [&](int position, bool must_be_plain = true) {
      const Shape& shape = graph_[node.inputs[position]].shape;
      return operand(node.inputs[position], shape.rank() == 0 ? Shape{1, 1, 1, 1} : shape,
                     must_be_plain);
    };
    const auto unless_constant = [&](int position, double neutral) -> std::optional<Access> {
      const Node& given = graph_[node.inputs[position]];
      if (given.op == Op::Constant && given.value == neutral) return std::nullopt;
      return input(position, false);
    };
    const Shape& q = graph_[node.inputs[Query]].shape;
    const Shape& k = graph_[node.inputs[Key]].shape;
    AttentionKernel kernel{q[0],
                           q[1],
                           k[1],
                           q[2],
                           k[2],
                           q[3],
                           node.attention,
                           input(Query),
                           input(Key),
                           input(Value),
                           unless_constant(Mask, 1),
                           unless_constant(Length, static_cast<double>(k[2]))};
    if (node.attention.dropout > 0) kernel.dropout_key = input(DropoutKey);

    std::vector<std::pair<NodeId, Access>> read_results;
    std::vector<Access> results;
    for (const Shape& shape : result_shapes(graph_, node)) {
      const auto reader = results_.find({id, results.size()});
      const Access to =
          reader != results_.end()
              ? destination(reader->second)
              : new_buffer(plan_, Buffer::Temporary, shape.elements(), describe(graph_, id));
      if (reader != results_.end()) read_results.emplace_back(reader->second, to);
      results.push_back(as_plain_tensor(to, shape).value());
    }
    if (node.op == Op::Attention) {
      kernel.output = results[0];
      kernel.log_sum_exp = results[1];
    } else {
      kernel.log_sum_exp = input(LogSumExp);
      kernel.backward = {input(Delta), input(OutputGrad), results[0], results[1], results[2]};
    }
    const int writer = append(std::move(kernel), id);
    for (const auto& [result, to] : read_results) homes_[result] = Home{to, {writer}};
  }

  void add_concat(NodeId id) {
    Home home{placements_.places[id].value(), {}};
    for (const Copy& copy : placements_.concat_copies[id])
      home.writers.insert(perform({copy.source, copy.destination}));
    for (const NodeId part : graph_[id].inputs) {
      if (const std::optional<Home>& source = homes_[view_source(graph_, part)]) {
        home.writers.insert(source->writers.begin(), source->writers.end());
      }
    }
    homes_[id] = std::move(home);
  }

  const Graph& graph_;
  FusionOptions options_;
  Plan plan_;
  Placements placements_;
  std::vector<StoreChoice> choices_;
  Homes homes_;
  std::vector<int> view_depths_ = std::vector<int>(graph_.nodes.size());
  Schedule schedule_;
  std::map<std::pair<NodeId, int64_t>, NodeId> results_;  // by their node and their number
  std::set<int> operand_writers_;                         // of the kernel in the making
};

}  // namespace

Plan fuse(const Graph& graph, const FusionOptions& options) { return Fuser(graph, options).run(); }

}  // namespace fg
