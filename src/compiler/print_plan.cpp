#include <bit>
#include <set>

#include "compiler/plan.h"
#include "graph/format.h"
#include "graph/integers.h"

namespace fg {
namespace {

std::string to_string(const Access& access) {
  return std::format("b{}{}", access.buffer, fg::to_string(access.layout));
}

std::string to_string(const Instruction& instruction) {
  std::string args;
  for (const int arg : instruction.args) args += std::format(" v{}", arg);
  switch (instruction.kind) {
    case Instruction::Constant:
      return instruction.dtype == DType::f32
                 ? std::format("{}", std::bit_cast<float>(instruction.bits))
                 : std::format("{}", static_cast<int32_t>(instruction.bits));
    case Instruction::Load:
      return "load " + to_string(instruction.access);
    case Instruction::Index:
      return "index " + fg::to_string(instruction.access.layout);
    case Instruction::Gather:
      return std::format("gather {} row{}", to_string(instruction.access), args);
    case Instruction::Product:
      return "product";
    case Instruction::Apply:
      return std::format("{}{}", info(instruction.op).name, args);
    case Instruction::Reduce:
      return std::format("reduce {}{}", info(instruction.op).name, args);
  }
  return "";
}

/// The costly ops and the counts of loads and stores, which mostly decide a program's time.
std::string traits(const Program& program) {
  std::set<std::string_view> costly;
  int loads = 0;
  for (const Instruction& instruction : program.code) {
    loads += instruction.reads_memory() ? 1 : 0;
    if (instruction.kind == Instruction::Apply && info(instruction.op).cost > 4) {
      costly.insert(info(instruction.op).name);
    }
  }
  std::string text = std::format(" ({} in, {} out", loads, program.stores.size());
  for (const std::string_view name : costly) append(text, ", ", name);
  return text + ")";
}

std::string_view order(const Access& operand, int inner_axis) {
  return innermost(operand.layout.axes[inner_axis]).stride == 1 ? "n" : "t";
}

}  // namespace

std::string summary(const Kernel& kernel) {
  const std::string head = std::visit(
      Overloaded{
          [](const MapKernel& k) { return std::format("map {}", k.program.rows * k.program.cols); },
          [](const RowKernel& k) {
            return std::format("{} {}x{}", k.strided ? "column" : "row", k.program.rows,
                               k.program.cols);
          },
          [](const MatmulKernel& k) {
            return std::format("matmul {}{}x{}x{}{} {}{}",
                               k.batch > 1 ? std::format("{} of ", k.batch) : "", k.m, k.n, k.k,
                               k.parts > 1 ? std::format("/{}", k.parts) : "", order(k.a, 2),
                               order(k.b, 2));
          },
          [](const ScatterKernel& k) {
            return std::format("scatter {} into {}x{}", k.count, k.program.rows, k.program.cols);
          },
          [](const BagKernel& k) {
            return std::format("{} {}x{} of {}x{}", k.transposed ? "unbag" : "bag", k.bags, k.picks,
                               k.rows, k.program.cols);
          },
          [](const ScanKernel& k) {
            return std::format("scan {}x{}x{}", k.outer, k.length, k.inner);
          },
          [](const AllReduceKernel& k) { return std::format("all-reduce {}", k.size); },
          [](const TopKKernel& k) { return std::format("top {} of {}x{}", k.k, k.rows, k.length); },
          [](const AttentionKernel& k) {
            return std::format("attention{} {}x{}x{}x{}", k.backward ? " backward" : "",
                               k.batch * k.heads, k.queries, k.keys, k.size);
          },
      },
      kernel);
  const Program* program = program_of(kernel);
  return program ? head + traits(*program) : head;
}

std::string to_string(const Plan& plan) {
  std::string text;
  for (int id = 0; id < count(plan.arenas); ++id) {
    text += std::format("arena {}: {}{}\n", id, format_bytes(plan.arenas[id].size * element_bytes),
                        plan.arenas[id].block >= 0 ? " of state" : "");
  }
  for (int id = 0; id < count(plan.buffers); ++id) {
    const Buffer& buffer = plan.buffers[id];
    if (buffer.arena < 0) continue;
    text += std::format("b{}: arena {} +{}, {}{}\n", id, buffer.arena, buffer.offset,
                        buffer.is_half ? "half, " : "", buffer.name);
  }
  for (int id = 0; id < count(plan.kernels); ++id) {
    const Kernel& kernel = plan.kernels[id];
    const bool leads =
        std::ranges::binary_search(plan.groups, static_cast<size_t>(id), {}, &Plan::Group::first);
    text += std::format("kernel {}: {}{}\n", id, summary(kernel), leads ? "" : ", beside the last");
    Kernel bare = kernel;
    if (Program* program = program_of(bare)) *program = {};
    for_each_access(bare, [&](const Access& access, bool writes) {
      text += std::format("  {} {}\n", writes ? "writes" : "reads", to_string(access));
    });
    const Program* program = program_of(kernel);
    if (!program) continue;
    for (int value = 0; value < count(program->code); ++value) {
      text += std::format("  v{} = {}\n", value, to_string(program->code[value]));
    }
    for (const Store& store : program->stores) {
      text += std::format("  store v{} to {}{}\n", store.value, to_string(store.access),
                          store.shift ? std::format(" row v{}", *store.shift) : "");
    }
  }
  return text;
}

}  // namespace fg
