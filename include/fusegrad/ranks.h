// Data-parallel training: `mpirun` starts the same program several times, each rank takes a share
// of the batch, and every step averages their gradients.
#pragma once

#include "fusegrad/tensor.h"

namespace fg {

struct Ranks {
  int rank = 0, count = 1;
  /// Among those on this host.
  int local_rank = 0, local_count = 1;
  bool is_joined = false;
};

/// If Open MPI's `mpirun` started this process, loads MPI and joins the other ranks. Otherwise it
/// does nothing. Call it before opening a device. Each Trainer then averages its gradients over the
/// ranks, so all must start from the same weights and make the same calls, from one thread.
const Ranks& join_ranks();
const Ranks& ranks();

/// Elementwise, of f32. It is one step of the compiled function, in which all ranks meet.
Tensor mean_over_ranks(const Operand& x);
/// Waits for all ranks. It serves to agree on a decision.
int64_t largest_over_ranks(int64_t value);

}  // namespace fg
