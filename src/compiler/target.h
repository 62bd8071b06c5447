// What the compiler needs to know of a device.
#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "fusegrad/tensor.h"

namespace fg {

/// A smaller buffer is worth less than the waiting that its reuse causes, where branches run side
/// by side.
inline constexpr int64_t small_buffer_words = 1 << 20;

struct Target {
  static constexpr int64_t unlimited = std::numeric_limits<int64_t>::max();

  std::string name;
  /// The largest allocation that a kernel can address.
  int64_t arena_bytes = unlimited;
  int64_t total_bytes = unlimited;
  /// How many arenas one kernel can use.
  int64_t kernel_arenas = unlimited;
  /// Whether an arena is bound as one type: words or halves, which must be kept apart; and scalars
  /// or vectors, which best are.
  bool typed_arenas = false;

  /// A reduction with more than `longest` terms is done in two stages, the first of `chunk` terms.
  struct Staging {
    int64_t longest;
    int64_t chunk;
  };
  Staging contiguous_sums{};
  Staging strided_sums{};

  /// A matmul with fewer than `matmul_tiles` tiles of 128 x 128 has its inner dimension cut, into
  /// chunks no shorter than `matmul_chunk`.
  int64_t matmul_tiles = 1;
  int64_t matmul_chunk = 1;
  /// Whether many updates to a small table go to partial tables first.
  bool stages_scatters = false;
  /// Whether it has the kernels that go through their data one by one: top-k and bags.
  bool has_serial_kernels = false;

  /// The most elements of a tensor that a model can as well make in pieces.
  int64_t piece_elements = usual_piece_elements;
  /// Whether matmul and attention take floats of 16 bits; and whether they are then so fast that
  /// they wait for memory.
  bool mixes_precision = false;
  bool has_matrix_units = false;
  /// Whether kernels that do not depend on each other run side by side of their own accord.
  bool runs_branches = false;
};

/// What all GPUs share. An address fits 32 bits, also one of halves.
inline Target gpu_target(int64_t compute_units) {
  return {.name = "this GPU",
          .arena_bytes = element_bytes << 31,
          .contiguous_sums = {.longest = 16384, .chunk = 4096},
          .strided_sums = {.longest = 1024, .chunk = 128},
          .matmul_tiles = 2 * compute_units,
          .matmul_chunk = 512,
          .stages_scatters = true};
}

}  // namespace fg
