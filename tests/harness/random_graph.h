// Seeded random programs, for the combinations of views, reductions and products that nobody
// thought of.
#pragma once

#include "harness/op_case.h"

namespace fg::test {

struct RandomGraph {
  explicit RandomGraph(uint64_t seed);

  std::vector<Array> inputs;
  /// Returns several of its values and, mostly, gradients of them.
  Body body;
};

}  // namespace fg::test
