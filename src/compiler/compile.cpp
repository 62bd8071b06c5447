#include "compiler/compile.h"

#include "compiler/align_matmuls.h"
#include "compiler/expand_bags.h"
#include "compiler/expand_slice_updates.h"
#include "compiler/expand_top_k.h"
#include "compiler/fuse.h"
#include "compiler/group_kernels.h"
#include "compiler/limits.h"
#include "compiler/mix_precision.h"
#include "compiler/plan_memory.h"
#include "compiler/prune.h"
#include "compiler/simplify.h"
#include "compiler/sink_permutes.h"
#include "compiler/stage_long_sums.h"
#include "compiler/write_in_place.h"

namespace fg {

Plan compile_graph(const Graph& graph, const Target& target, bool fused) {
  Graph prepared =
      expand_slice_updates(target.has_serial_kernels ? graph : expand_bags(expand_top_k(graph)));
  prepared = simplify(prepared, fused ? Simplification::Full : Simplification::Essential);
  check_tensor_sizes(prepared, target);
  if (fused) {
    prepared = simplify(sink_permutes(prepared), Simplification::Full);
    if (target.has_matrix_units) prepared = simplify(align_matmuls(prepared), Simplification::Full);
    prepared = stage_long_sums(prepared, target);
  }

  const auto plan_with = [&](int64_t kernel_buffers) {
    // Matrix units wait for memory, so they cannot afford to write an operand twice.
    Plan plan = fuse(prepared, {fused, kernel_buffers, !target.has_matrix_units});
    prune(plan);
    if (target.mixes_precision) mix_precision(plan);
    if (fused) write_in_place(plan, target);
    group_kernels(plan, fused && !target.runs_branches);
    plan_memory(plan, target);
    return plan;
  };
  // A kernel's buffers mostly share a few arenas, but that is known only once memory is planned.
  constexpr int64_t generous = 32;
  Plan plan = plan_with(generous);
  if (!fits_bindings(plan, target)) plan = plan_with(target.kernel_arenas);
  check_plan(plan, target);
  return plan;
}

}  // namespace fg
