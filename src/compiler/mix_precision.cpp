#include "compiler/mix_precision.h"

#include <map>

#include "graph/integers.h"

namespace fg {
namespace {

/// Those that go to the matrix units.
std::vector<Access*> operands_of(Kernel& kernel) {
  if (auto* matmul = std::get_if<MatmulKernel>(&kernel); matmul && suits_matrix_units(*matmul))
    return {&matmul->a, &matmul->b};
  auto* attention = std::get_if<AttentionKernel>(&kernel);
  if (!attention || !suits_matrix_units(*attention)) return {};
  std::vector operands{&attention->query, &attention->key, &attention->value};
  if (attention->backward) operands.push_back(&attention->backward->output_grad);
  return operands;
}

/// What the kernels do with one buffer.
struct Uses {
  bool is_operand = false;
  bool gets_products = false, gets_others = false;
  bool feeds_state = false;  // as a gradient does, or goes between ranks
  /// `x == max(x)` would fail if the maximum saw x before it was rounded.
  bool is_compared = false;
};

bool is_compared(const Program& program, int value) {
  return std::ranges::any_of(program.code, [&](const Instruction& user) {
    const bool compares = user.kind == Instruction::Reduce
                              ? user.op != ScalarOp::Add
                              : user.op == ScalarOp::Equal || user.op == ScalarOp::NotEqual;
    return compares && std::ranges::count(user.args, value) > 0;
  });
}

void note_uses(Kernel& kernel, const Plan& plan, std::vector<Uses>& uses) {
  for (const Access* operand : operands_of(kernel)) uses[operand->buffer].is_operand = true;
  std::vector<const Access*> products;
  const auto* matmul = std::get_if<MatmulKernel>(&kernel);
  if (const Program* program = program_of(kernel)) {
    for (const Store& store : program->stores) {
      uses[store.access.buffer].is_compared |= is_compared(*program, store.value);
      if (matmul && suits_matrix_units(*matmul) && matmul->parts == 1 &&
          program->code[store.value].dtype == DType::f32)
        products.push_back(&store.access);
    }
  } else if (const auto* attention = std::get_if<AttentionKernel>(&kernel);
             attention && suits_matrix_units(*attention)) {
    if (const auto& grads = attention->backward)
      products = {&grads->query_grad, &grads->key_grad, &grads->value_grad};
  }
  const bool is_all_reduce = std::holds_alternative<AllReduceKernel>(kernel);
  bool writes_state = false;
  for_each_access(kernel, [&](const Access& access, bool writes) {
    writes_state |= writes && plan.buffers[access.buffer].role == Buffer::State;
    Uses& use = uses[access.buffer];
    (std::ranges::count(products, &access) > 0 ? use.gets_products : use.gets_others) |= writes;
  });
  for_each_access(kernel, [&](const Access& access, bool writes) {
    uses[access.buffer].feeds_state |= (writes_state && !writes) || is_all_reduce;
  });
}

/// A rounded copy of part of a buffer, which serves until that buffer is written again.
struct RoundedCopy {
  BufferId source;
  size_t before;  // the kernel that first needs it
  int64_t first, end;
  std::vector<Access*> readers;
};

std::vector<RoundedCopy> find_copies(Plan& plan) {
  std::vector<RoundedCopy> copies;
  std::map<BufferId, size_t> valid;
  for (size_t position = 0; position < plan.kernels.size(); ++position) {
    for (Access* operand : operands_of(plan.kernels[position])) {
      if (plan.buffers[operand->buffer].is_half) continue;
      const auto [first, end] = extent(operand->layout);
      const auto [known, is_new] = valid.try_emplace(operand->buffer, copies.size());
      if (is_new) copies.push_back({operand->buffer, position, first, end, {}});
      RoundedCopy& copy = copies[known->second];
      copy.first = std::min(copy.first, first / 8 * 8);  // so that vectors stay aligned
      copy.end = std::max(copy.end, end);
      copy.readers.push_back(operand);
    }
    for_each_access(plan.kernels[position], [&](const Access& access, bool writes) {
      if (writes) valid.erase(access.buffer);
    });
  }
  return copies;
}

Kernel make_copy(const RoundedCopy& copy, Plan& plan) {
  const int64_t size = copy.end - copy.first;
  const BufferId rounded = count(plan.buffers);
  plan.buffers.push_back({.role = Buffer::Temporary,
                          .size = size,
                          .name = plan.buffers[copy.source].name,
                          .is_half = true});
  for (Access* reader : copy.readers) {
    reader->buffer = rounded;
    reader->layout.offset -= copy.first;
  }
  const Layout all = row_major({1, size});
  const Instruction load{.kind = Instruction::Load,
                         .dtype = DType::f32,
                         .access = {copy.source, {copy.first, all.axes}}};
  return MapKernel{{1, size, {load}, {{0, {rounded, all}}}}};
}

}  // namespace

void mix_precision(Plan& plan) {
  std::vector<Uses> uses(plan.buffers.size());
  for (Kernel& kernel : plan.kernels) note_uses(kernel, plan, uses);
  for (size_t id = 0; id < uses.size(); ++id) {
    const Uses& use = uses[id];
    plan.buffers[id].is_half = plan.buffers[id].role == Buffer::Temporary && !use.is_compared &&
                               !use.feeds_state &&
                               (use.is_operand || (use.gets_products && !use.gets_others));
  }

  std::multimap<size_t, Kernel> added;
  for (const RoundedCopy& copy : find_copies(plan))
    added.emplace(copy.before, make_copy(copy, plan));
  std::vector<Kernel> kernels;
  for (auto next = added.begin(); Kernel& kernel : plan.kernels) {
    for (; next != added.end() && &plan.kernels[next->first] == &kernel; ++next)
      kernels.push_back(std::move(next->second));
    kernels.push_back(std::move(kernel));
  }
  plan.kernels = std::move(kernels);
}

}  // namespace fg
