#include "compiler/schedule.h"

#include "graph/integers.h"
#include "graph/sorting.h"

namespace fg {
namespace {

constexpr int sibling_reach = 6;  // further back, joining would keep the result in memory for long
constexpr int longest_program = 256;
constexpr int longest_epilogue = 96;  // a GPU repeats it for each of a thread's 64 outputs

bool overlap(const Access& a, const Access& b) {
  if (a.buffer != b.buffer) return false;
  const auto [a_first, a_last] = extent(a.layout);
  const auto [b_first, b_last] = extent(b.layout);
  return a_first < b_last && b_first < a_last;
}

/// Whether the kernel may read any of `range`. A gather reaches beyond its layout.
bool reads(const Kernel& kernel, const Access& range) {
  bool found = false;
  for_each_access(kernel, [&](const Access& access, bool writes) {
    found = found || (!writes && overlap(access, range));
  });
  const Program* program = program_of(kernel);
  return found ||
         (program && std::ranges::any_of(program->code, [&](const Instruction& instruction) {
            return instruction.kind == Instruction::Gather &&
                   instruction.access.buffer == range.buffer;
          }));
}

/// Whether the last store overwrites only what its own point of the grid has read.
bool is_safe_in_place(Kernel kernel) {
  Program& program = *program_of(kernel);
  const Access written = program.stores.back().access;
  if (varies(written.layout.axes[1]) || program.cols == 1) {
    std::erase_if(program.code, [&](const Instruction& instruction) {
      return instruction.kind == Instruction::Load && instruction.access == written;
    });
  }
  return !reads(kernel, written);
}

int64_t grid_size(const Program& program) { return program.rows * program.cols; }

/// Whether two kernels would save a pass over memory, or a launch for a scalar, by being one.
bool are_siblings(const Kernel& a, const Kernel& b) {
  const Program* first = program_of(a);
  const Program* second = program_of(b);
  if (!first || !second || grid_size(*first) != grid_size(*second)) return false;
  const bool fill_one_buffer =
      std::holds_alternative<MapKernel>(b) &&
      first->stores[0].access.buffer == second->stores.back().access.buffer;
  return grid_size(*first) == 1 || fill_one_buffer ||
         std::ranges::any_of(first->code, [&](const Instruction& load) {
           if (load.kind != Instruction::Load) return false;
           const auto [lowest, end] = extent(load.access.layout);
           return 2 * (end - lowest) > grid_size(*first) && reads(MapKernel{*second}, load.access);
         });
}

}  // namespace

int Schedule::append(KernelDraft draft) {
  entries_.push_back({std::move(draft), count(order_)});
  order_.push_back(count(entries_) - 1);
  note_dependents(order_.back());
  return order_.back();
}

void Schedule::note_dependents(int draft) {
  for (const int dependency : entries_[draft].draft.dependencies)
    entries_[dependency].has_dependents = true;
}

std::optional<int> Schedule::join(const Task& task, const KernelDraft& alone) {
  std::vector<int> producers(alone.dependencies.begin(), alone.dependencies.end());
  sort_by(producers, [&](int draft) { return age(draft); });
  const Program& wanted = *program_of(alone.kernel());
  for (const int producer : producers) {
    const Program* program = program_of(entries_[producer].draft.kernel());
    if (program && grid_size(*program) >= grid_size(wanted) && try_join(producer, task, alone))
      return producer;
  }
  for (int position = count(order_) - 1; position >= std::max(count(order_) - sibling_reach, 0);
       --position) {
    const int other = order_[position];
    if (other < 0) continue;
    if (alone.dependencies.contains(other)) break;
    if (are_siblings(alone.kernel(), entries_[other].draft.kernel()) &&
        try_join(other, task, alone))
      return other;
  }
  return std::nullopt;
}

std::optional<int> Schedule::join_last(const Task& task, const KernelDraft& alone) {
  const int last = order_.back();
  return try_join(last, task, alone) ? std::optional(last) : std::nullopt;
}

bool Schedule::try_join(int candidate, const Task& task, const KernelDraft& alone) {
  Entry& entry = entries_[candidate];
  // It has to run after all that the task needs. It may wait for that if nothing waits for it.
  const bool must_move = std::ranges::any_of(
      alone.dependencies, [&](int draft) { return age(draft) < age(candidate); });
  if (must_move && entry.has_dependents) return false;

  KernelDraft joined = entry.draft;
  if (!joined.add(task.node, task.destination, candidate) || !is_safe_in_place(joined.kernel()))
    return false;
  std::set<BufferId> buffers;
  for_each_access(joined.kernel(),
                  [&](const Access& access, bool) { buffers.insert(access.buffer); });
  const bool is_epilogue = std::holds_alternative<MatmulKernel>(joined.kernel());
  if (count(buffers) > kernel_buffers_ || count(program_of(joined.kernel())->code) >
                                              (is_epilogue ? longest_epilogue : longest_program)) {
    return false;
  }

  joined.dependencies.insert(alone.dependencies.begin(), alone.dependencies.end());
  joined.dependencies.erase(candidate);
  entry.draft = std::move(joined);
  note_dependents(candidate);
  if (must_move) {
    order_[entry.position] = -1;
    entry.position = count(order_);
    order_.push_back(candidate);
  }
  return true;
}

std::set<int> Schedule::readers_of(const Access& range) const {
  std::set<int> readers;
  for (int draft = 0; draft < count(entries_); ++draft) {
    if (reads(entries_[draft].draft.kernel(), range)) readers.insert(draft);
  }
  return readers;
}

int Schedule::age(int draft) const { return count(order_) - 1 - entries_[draft].position; }

std::vector<Kernel> Schedule::finish() const {
  std::vector<Kernel> kernels;
  for (const int draft : order_) {
    if (draft >= 0) kernels.push_back(entries_[draft].draft.finish());
  }
  return kernels;
}

}  // namespace fg
