#include "compiler/write_in_place.h"

#include <numeric>

#include "graph/integers.h"

namespace fg {
namespace {

int accesses_to(const Kernel& kernel, BufferId buffer) {
  int accesses = 0;
  for_each_access(kernel,
                  [&](const Access& access, bool) { accesses += access.buffer == buffer ? 1 : 0; });
  return accesses;
}

}  // namespace

void write_in_place(Plan& plan, const Target& target) {
  std::vector<int> last_use(plan.buffers.size());
  for (int position = 0; position < count(plan.kernels); ++position) {
    for_each_access(plan.kernels[position],
                    [&](const Access& access, bool) { last_use[access.buffer] = position; });
  }
  std::vector<BufferId> renamed(plan.buffers.size());
  std::iota(renamed.begin(), renamed.end(), 0);

  for (int position = 0; position < count(plan.kernels); ++position) {
    Kernel& kernel = plan.kernels[position];
    rename_buffers(kernel, renamed);
    Program* program = program_of(kernel);
    if (!program) continue;
    // Writing in place has to wait for the other readers, which could have run meanwhile.
    const int64_t least_words = target.runs_branches ? 16 * small_buffer_words : 0;
    const auto is_whole_temporary = [&](const Access& access) {
      const Buffer& buffer = plan.buffers[access.buffer];
      return buffer.role == Buffer::Temporary && buffer.size == program->rows * program->cols &&
             accesses_to(kernel, access.buffer) == 1 && buffer.words() >= least_words;
    };
    for (Store& store : program->stores) {
      Access& written = store.access;
      const bool fills_it = varies(written.layout.axes[1]) && is_whole_temporary(written);
      const auto dying = std::ranges::find_if(program->code, [&](const Instruction& load) {
        return load.kind == Instruction::Load && load.access.layout == written.layout &&
               plan.buffers[load.access.buffer].is_half == plan.buffers[written.buffer].is_half &&
               last_use[load.access.buffer] == position && is_whole_temporary(load.access);
      });
      if (!fills_it || dying == program->code.end()) continue;
      last_use[dying->access.buffer] = last_use[written.buffer];
      renamed[written.buffer] = dying->access.buffer;
      written.buffer = dying->access.buffer;
    }
  }
}

}  // namespace fg
