// Turns the graph into kernels. It walks the nodes in order; each value that is to be stored joins
// a kernel that exists if it can, and starts a new one if not.
#pragma once

#include "compiler/plan.h"

namespace fg {

struct FusionOptions {
  bool enabled;
  /// The most buffers that one kernel may use.
  int64_t kernel_buffers;
  /// Whether a cheap operand of a late matmul is written again, and not kept until then.
  bool rewrites_operands;
};

/// The plan's buffers have no addresses yet, and some of its stores have no reader.
Plan fuse(const Graph& graph, const FusionOptions& options);

}  // namespace fg
