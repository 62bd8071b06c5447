#include "backends/cuda/card_kernels.h"

namespace fg::cuda {

Target card_target(int compute_units, bool mixes_precision) {
  return {.name = "this GPU",
          .arena_bytes = element_bytes << 31,  // so that an address fits 32 bits, also in halves
          .contiguous_sums = {.longest = 16384, .chunk = 4096},
          .strided_sums = {.longest = 1024, .chunk = 128},
          .matmul_tiles = int64_t{2} * compute_units,
          .matmul_chunk = 512,
          .stages_scatters = true,
          .piece_elements = 1 << 30,
          .mixes_precision = mixes_precision,
          .has_matrix_units = mixes_precision,
          .runs_branches = true};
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
