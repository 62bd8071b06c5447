#include "compiler/kernel_draft.h"

#include <numeric>
#include <utility>

#include "graph/integers.h"

namespace fg {
namespace {

/// Makes the rows as long as they can be with every address evenly spaced along them.
MapKernel with_even_rows(Program program) {
  int64_t cols = program.cols;
  for (const Layout* layout : layouts_of(program))
    cols = std::gcd(cols, innermost(layout->axes[1]).size);
  regrid(program, row_major({program.cols / cols, cols}));
  return {std::move(program)};
}

/// Each load has a vote for each distinct element.
bool is_strided(const Program& program) {
  int64_t votes = 0;
  for (const Instruction& instruction : program.code) {
    if (instruction.kind != Instruction::Load) continue;
    const std::vector<Axis>& axes = instruction.access.layout.axes;
    if (!varies(axes[0]) || !varies(axes[1])) continue;
    const auto [first, end] = extent(instruction.access.layout);
    const int64_t size = std::min(end - first, program.rows * program.cols);
    votes += innermost(axes[1]).stride != 1 && innermost(axes[0]).stride == 1 ? size : -size;
  }
  return votes > 0;
}

}  // namespace

KernelDraft::KernelDraft(const Graph& graph, const Homes& homes, int64_t size)
    : graph_(&graph),
      homes_(&homes),
      kernel_(MapKernel{{1, size, {}, {}}}),
      grid_(row_major({1, size})) {}

KernelDraft::KernelDraft(const Graph& graph, const Homes& homes, Kernel kernel, NodeId product)
    : graph_(&graph), homes_(&homes), kernel_(std::move(kernel)) {
  if (!program_of(kernel_)) return;
  const Shape& shape = graph[product].shape;
  program().cols = shape[-1];
  program().rows = shape.elements() / shape[-1];
  grid_ = row_major({program().rows, program().cols});
  values_[{product, grid_}] = push({.kind = Instruction::Product, .dtype = DType::f32});
}

Layout KernelDraft::per_row() {
  const Axis still = program().cols > 1 ? Axis{{program().cols, 0}} : Axis();
  return {0, {row_major({program().rows}).axes[0], still}};
}

bool KernelDraft::adopt_reduction(const Layout& grid) {
  if (std::holds_alternative<RowKernel>(kernel_)) return grid == grid_;
  if (!std::holds_alternative<MapKernel>(kernel_) ||
      program().cols != size_of(grid.axes[0]) * size_of(grid.axes[1]) || !regrid(program(), grid)) {
    return false;
  }
  for (const auto& [key, value] : std::exchange(values_, {})) {
    if (const std::optional<Layout> index = compose(key.second, grid))
      values_[{key.first, *index}] = value;
  }
  kernel_ = RowKernel{Program(program())};
  grid_ = grid;
  return true;
}

bool KernelDraft::add_slice(const Node& node, const Access& whole) {
  const Shape& part = (*graph_)[node.inputs[1]].shape;
  if (part.elements() != program().rows * program().cols) return false;
  const Layout first_slice = view_layout(*graph_, {.op = Op::Slice,
                                                   .dtype = node.dtype,
                                                   .shape = part,
                                                   .inputs = {node.inputs[0]},
                                                   .axis = node.axis});
  const Layout starts = view_layout(
      *graph_,
      {.op = Op::Broadcast, .dtype = DType::i32, .shape = part, .inputs = {node.inputs[2]}});
  std::optional<Layout> addresses = compose(first_slice, grid_);
  const std::optional<Layout> start_index = compose(starts, grid_);
  if (!addresses || !start_index) return false;
  addresses->offset += whole.layout.offset;
  const std::optional<int> value = lower(node.inputs[1], grid_);
  const std::optional<int> shift = value ? lower(node.inputs[2], *start_index) : std::nullopt;
  if (!value || !shift) return false;
  const Mode table{node.shape[node.axis] - part[node.axis] + 1,
                   part.range(node.axis + 1, part.rank()).elements()};
  program().stores.push_back({*value, {whole.buffer, *addresses}, shift, table});
  return true;
}

bool KernelDraft::add(NodeId id, const Access& destination, int self) {
  if (!program_of(kernel_)) return false;
  self_ = self;
  const Node& node = (*graph_)[id];
  if (node.op == Op::UpdateSlice && !(*homes_)[id]) return add_slice(node, destination);
  if (node.op == Op::Reduce && !(*homes_)[id]) {
    if (!adopt_reduction(reduction_layout(*graph_, node))) return false;
    const std::optional<int> terms = lower(node.inputs[0], grid_);
    if (!terms) return false;
    values_[{id, per_row()}] = push(
        {.kind = Instruction::Reduce, .dtype = node.dtype, .op = node.scalar, .args = {*terms}});
  }
  const bool is_full_size = node.elements() == program().rows * program().cols;
  if (!is_full_size &&
      !(std::holds_alternative<RowKernel>(kernel_) && node.elements() == program().rows)) {
    return false;
  }
  const Layout index = is_full_size ? grid_ : per_row();
  const std::optional<Layout> addresses = compose(destination.layout, index);
  const std::optional<int> value = addresses ? lower(id, index) : std::nullopt;
  if (!addresses || !value) return false;
  program().stores.push_back({*value, {destination.buffer, *addresses}});
  return true;
}

std::optional<int> KernelDraft::lower(NodeId id, const Layout& index) {
  if (const auto known = values_.find({id, index}); known != values_.end()) return known->second;
  const std::optional<Home>& home = (*homes_)[id];
  const std::optional<int> value =
      home ? load(id, {.kind = Instruction::Load, .dtype = (*graph_)[id].dtype},
                  compose(home->access.layout, index))
           : compute(id, index);
  if (value) values_[{id, index}] = *value;
  return value;
}

std::optional<int> KernelDraft::load(NodeId id, Instruction instruction,
                                     const std::optional<Layout>& addresses) {
  const Home& home = (*homes_)[id].value();
  // This kernel computes it, but at other points of the grid, which may not have run yet.
  if (home.writers.contains(self_)) return blame(id);

  if (!addresses) return blame(id);
  dependencies.insert(home.writers.begin(), home.writers.end());
  instruction.access = {home.access.buffer, *addresses};
  return push(std::move(instruction));
}

std::optional<int> KernelDraft::compute(NodeId id, const Layout& index) {
  const Node& node = (*graph_)[id];
  if (node.op == Op::Constant)
    return push({.kind = Instruction::Constant,
                 .dtype = node.dtype,
                 .bits = element_bits(node.value, node.dtype)});
  if (node.op == Op::Iota)
    return push({.kind = Instruction::Index, .dtype = node.dtype, .access = {-1, index}});
  if (node.op == Op::Gather) return gather(id, index);
  if (is_view(node.op)) {
    const std::optional<Layout> source = compose(view_layout(*graph_, node), index);
    return source ? lower(node.inputs[0], *source) : blame(id);
  }
  Instruction apply{.kind = Instruction::Apply, .dtype = node.dtype, .op = node.scalar};
  for (const NodeId input : node.inputs) {
    const std::optional<int> operand = lower(input, index);
    if (!operand) return std::nullopt;
    apply.args.push_back(*operand);
  }
  if (node.scalar == ScalarOp::ToInt && (*graph_)[node.inputs[0]].dtype == DType::boolean)
    return apply.args[0];
  return push(std::move(apply));
}

std::optional<int> KernelDraft::gather(NodeId id, const Layout& index) {
  const Node& node = (*graph_)[id];
  NodeId table = node.inputs[0];
  const int64_t rows = (*graph_)[table].shape[1];
  std::optional<Layout> layout = row_major((*graph_)[table].shape);
  for (; layout && !(*homes_)[table]; table = (*graph_)[table].inputs[0]) {
    if (!is_view((*graph_)[table].op)) return blame(table);
    layout = compose(view_layout(*graph_, (*graph_)[table]), *layout);
  }
  if (layout) layout = compose((*homes_)[table].value().access.layout, *layout);
  if (!layout || layout->axes[1].size() > 1) return blame(node.inputs[0]);

  const auto [batch, picks, cols] = std::array{node.shape[0], node.shape[1], node.shape[2]};
  const Mode row_step{rows, innermost(std::exchange(layout->axes[1], {{picks, 0}})).stride};
  const auto id_index = compose({0, {{{batch * picks, 1}, {cols, 0}}}}, index);
  const auto first_row = compose(*layout, index);
  if (!id_index || !first_row) return blame(id);
  const std::optional<int> row = lower(node.inputs[1], *id_index);
  if (!row) return std::nullopt;
  return load(table,
              {.kind = Instruction::Gather, .dtype = node.dtype, .args = {*row}, .table = row_step},
              first_row);
}

std::nullopt_t KernelDraft::blame(NodeId id) {
  obstacle_ = id;
  return std::nullopt;
}

int KernelDraft::push(Instruction instruction) {
  std::vector<Instruction>& code = program().code;
  const auto same = std::ranges::find(code, instruction);
  if (same != code.end()) return static_cast<int>(same - code.begin());
  code.push_back(std::move(instruction));
  return count(code) - 1;
}

Kernel KernelDraft::finish() const {
  if (const auto* map = std::get_if<MapKernel>(&kernel_)) return with_even_rows(map->program);
  if (const auto* row = std::get_if<RowKernel>(&kernel_))
    return RowKernel{row->program, is_strided(row->program)};
  return kernel_;
}

}  // namespace fg
