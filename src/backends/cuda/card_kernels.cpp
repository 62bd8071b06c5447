#include "backends/cuda/card_kernels.h"

namespace fg::cuda {

Target card_target(int compute_units, bool mixes_precision) {
  Target target = gpu_target(compute_units);
  target.piece_elements = 1 << 30;
  target.mixes_precision = target.has_matrix_units = mixes_precision;
  target.runs_branches = true;
  return target;
}

std::vector<shaders::Shader> variants_of(const Kernel& kernel, const Plan& plan, int compute_units,
                                         int shared_bytes) {
  std::vector<shaders::Shader> variants;
  const auto* matmul = std::get_if<MatmulKernel>(&kernel);
  const int tried =
      matmul && plan.buffers[matmul->a.buffer].is_half && shaders::has_variants(*matmul)
          ? kernel_variants
          : 1;
  for (int variant = 0; variant < tried; ++variant) {
    const shaders::GpuLimits limits{shared_bytes,  1024, Target::unlimited,
                                    compute_units, true, variant};
    shaders::Shader shader = shaders::generate({&kernel, 1}, plan, limits, shaders::cuda()).front();
    if (std::ranges::count(variants, shader.source, &shaders::Shader::source) == 0)
      variants.push_back(std::move(shader));
  }
  return variants;
}

}  // namespace fg::cuda
