#include "compiler/prune.h"

#include <ranges>

#include "graph/integers.h"

namespace fg {
namespace {

void remove_dead_code(Program& program) {
  std::vector<bool> live(program.code.size());
  for (const Store& store : program.stores)
    live[store.value] = live[store.shift.value_or(store.value)] = true;
  for (int value = count(live) - 1; value >= 0; --value) {
    if (!live[value]) continue;
    for (const int arg : program.code[value].args) live[arg] = true;
  }
  std::vector<int> renamed(live.size());
  std::vector<Instruction> code;
  for (int value = 0; value < count(live); ++value) {
    if (!live[value]) continue;
    renamed[value] = count(code);
    code.push_back(program.code[value]);
    for (int& arg : code.back().args) arg = renamed[arg];
  }
  for (Store& store : program.stores) {
    store.value = renamed[store.value];
    if (store.shift) store.shift = renamed[*store.shift];
  }
  program.code = std::move(code);
}

}  // namespace

void prune(Plan& plan) {
  std::vector<bool> wanted;
  wanted.reserve(plan.buffers.size());
  for (const Buffer& buffer : plan.buffers) wanted.push_back(buffer.role != Buffer::Temporary);

  std::vector<Kernel> kept;
  for (Kernel& kernel : std::views::reverse(plan.kernels)) {
    if (Program* program = program_of(kernel)) {
      std::erase_if(program->stores,
                    [&](const Store& store) { return !wanted[store.access.buffer]; });
      remove_dead_code(*program);
    }
    bool useful = false;
    for_each_access(kernel, [&](const Access& access, bool writes) {
      useful = useful || (writes && wanted[access.buffer]);
    });
    if (!useful) continue;
    for_each_access(kernel, [&](const Access& access, bool writes) {
      if (!writes) wanted[access.buffer] = true;
    });
    kept.push_back(std::move(kernel));
  }
  plan.kernels.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
}

}  // namespace fg
