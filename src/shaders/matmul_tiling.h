// How a matmul is cut among workgroups and threads.
#pragma once

#include "shaders/shader.h"

namespace fg::shaders {

struct MatmulTiling {
  int64_t rows, cols;                // of the result, for one workgroup
  int64_t depth;                     // terms that pass through shared memory at a time
  int64_t thread_rows, thread_cols;  // of the result, for one thread: 4 or 8
  int64_t slices;                    // groups of threads that share the depth between them
  int64_t buffers;                   // with two, a step needs one barrier and not two

  int64_t slice_threads() const { return rows / thread_rows * (cols / thread_cols); }
  int64_t threads() const { return slice_threads() * slices; }
  /// The vectors of shared memory for an operand with `outer` rows or columns. Each four terms
  /// start a little further on, so that threads which transpose a block write to different banks.
  int64_t quad_pitch(int64_t outer) const { return outer + (depth >= 32 ? 1 : 32 / depth); }
  int64_t operand_vectors(int64_t outer) const { return depth / 4 * quad_pitch(outer); }
  int64_t step_vectors() const { return operand_vectors(rows) + operand_vectors(cols); }
  int64_t shared_vectors() const {
    return std::max(buffers * step_vectors(), slices > 1 ? slices * rows * cols / 4 : 0);
  }
};

/// With no more than `most_threads` in a workgroup, unless that is 0.
MatmulTiling choose_tiling(const MatmulKernel& kernel, const GpuLimits& limits,
                           int64_t most_threads);

}  // namespace fg::shaders
