#pragma once

#include <span>

#include "fusegrad/ranks.h"

namespace fg {

/// Waits for all ranks, which must have joined. The two do not overlap.
void sum_through_mpi(std::span<const float> own, std::span<float> sums);

}  // namespace fg
