#include "compiler/plan.h"

#include <utility>

namespace fg {
namespace {

void visit_attention(const AttentionKernel& kernel, const AccessVisitor& visit) {
  for (const Access* input : {&kernel.query, &kernel.key, &kernel.value}) visit(*input, false);
  for (const auto* input : {&kernel.mask, &kernel.length, &kernel.dropout_key}) {
    if (*input) visit(**input, false);
  }
  visit(kernel.log_sum_exp, !kernel.backward);
  if (kernel.output) visit(*kernel.output, true);
  if (const auto& backward = kernel.backward) {
    visit(backward->delta, false);
    visit(backward->output_grad, false);
    visit(backward->query_grad, true);
    visit(backward->key_grad, true);
    visit(backward->value_grad, true);
  }
}

}  // namespace

std::vector<std::array<bool, 2>> variation_of(const Program& program, int reduced) {
  std::vector<std::array<bool, 2>> variation;
  for (const Instruction& instruction : program.code) {
    const std::vector<Axis>& axes = instruction.access.layout.axes;
    std::array<bool, 2> along{};
    for (const int axis : {0, 1}) {
      along.at(axis) =
          instruction.kind == Instruction::Product || (!axes.empty() && varies(axes[axis])) ||
          std::ranges::any_of(instruction.args, [&](int arg) { return variation[arg].at(axis); });
      if (instruction.kind == Instruction::Reduce) along.at(axis) = axis != reduced;
    }
    variation.push_back(along);
  }
  return variation;
}

std::vector<Layout*> layouts_of(Program& program) {
  std::vector<Layout*> layouts;
  for (Instruction& instruction : program.code) {
    if (!instruction.access.layout.axes.empty()) layouts.push_back(&instruction.access.layout);
  }
  for (Store& store : program.stores) layouts.push_back(&store.access.layout);
  return layouts;
}

bool regrid(Program& program, const Layout& grid) {
  for (Layout* layout : layouts_of(program)) {
    std::optional<Layout> moved = compose(*layout, grid);
    if (!moved) return false;
    *layout = std::move(*moved);
  }
  program.rows = size_of(grid.axes[0]);
  program.cols = size_of(grid.axes[1]);
  return true;
}

Program* program_of(Kernel& kernel) {
  return std::visit(
      [](auto& kind) -> Program* {
        if constexpr (requires { kind.program; }) return &kind.program;
        return nullptr;
      },
      kernel);
}

const Program* program_of(const Kernel& kernel) { return program_of(const_cast<Kernel&>(kernel)); }

void for_each_access(const Kernel& kernel, const AccessVisitor& visit) {
  std::visit(Overloaded{
      [&](const MatmulKernel& matmul) {
        visit(matmul.a, false);
        visit(matmul.b, false);
      },
      [&](const ScatterKernel& scatter) {
        visit(scatter.ids, false);
        visit(scatter.updates, false);
      },
      [&](const BagKernel& bag) {
        for (const Access* input : {&bag.source, &bag.ids, &bag.weights}) visit(*input, false);
      },
      [&](const auto& kind)
        requires requires {
          kind.input;
          kind.output;
        }
      {
        visit(kind.input, false);
        visit(kind.output, true);
      },
      [&](const TopKKernel& top) {
        visit(top.input, false);
        visit(top.positions, true);
      },
      [&](const AttentionKernel& attention) { visit_attention(attention, visit); },
      [](const auto&) {},
      },
      kernel);
  if (const Program* program = program_of(kernel)) {
    for (const Instruction& instruction : program->code) {
      if (instruction.reads_memory()) visit(instruction.access, false);
    }
    for (const Store& store : program->stores) visit(store.access, true);
  }
}

void for_each_reach(const Kernel& kernel, const ReachVisitor& visit) {
  const Program* program = program_of(kernel);
  const auto table_of = [&](const Access& access) -> Mode {
    for (int i = 0; program && i < std::ssize(program->code); ++i) {
      if (&program->code[i].access == &access && program->code[i].kind == Instruction::Gather)
        return program->code[i].table;
    }
    for (int i = 0; program && i < std::ssize(program->stores); ++i) {
      if (&program->stores[i].access == &access && program->stores[i].shift)
        return program->stores[i].table;
    }
    return {1, 0};
  };
  for_each_access(kernel, [&](const Access& access, bool writes) {
    Layout all = access.layout;
    all.axes.push_back({table_of(access)});
    const auto [first, end] = extent(all);
    visit(access.buffer, first, end, writes);
  });
}

void rename_buffers(Kernel& kernel, const std::vector<BufferId>& renamed) {
  for_each_access(kernel, [&](const Access& access, bool) {
    const_cast<Access&>(access).buffer = renamed[access.buffer];
  });
}

}  // namespace fg
