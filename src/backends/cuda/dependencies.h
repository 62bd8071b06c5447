// Which kernels have to wait for which, by the memory that they touch.
#pragma once

#include "compiler/plan.h"

namespace fg::cuda {

/// For each kernel, the earlier ones that it follows, without those that follow from others.
std::vector<std::vector<int>> dependencies_of(const Plan& plan);

}  // namespace fg::cuda
