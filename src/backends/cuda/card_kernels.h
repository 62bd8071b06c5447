// From a kind of card to what the compiler aims at, and from a Plan to CUDA C++. Neither needs a
// card.
#pragma once

#include "compiler/target.h"
#include "shaders/cuda/cuda.h"

namespace fg::cuda {

Target card_target(int compute_units, bool mixes_precision);

inline constexpr int kernel_variants = shaders::matmul_variants;

/// The ways to write a kernel, which all give the same bits. Most have only one.
std::vector<shaders::Shader> variants_of(const Kernel& kernel, const Plan& plan, int compute_units,
                                         int shared_bytes);

}  // namespace fg::cuda
