// Takes the sums of one tile of a matmul through its program.
#pragma once

#include "shaders/writer.h"

namespace fg::shaders {

/// The part of the result that a workgroup computes.
struct ResultTile {
  /// Finds it from `group`. Neighbouring workgroups go along the axis that has fewer tiles, so that
  /// the larger operand is read from memory once.
  ResultTile(const MatmulKernel& kernel, Writer& writer, int64_t rows, int64_t cols);

  int64_t rows, cols;
  int64_t workgroups;
  /// `product` counts both the batch and the parts of the inner dimension.
  Expr product, batch, first_row, first_col, first_term, end_term;
};

/// A vec4f of sums, at a place in the tile.
struct TileOutput {
  Expr row, col, value;
};

void write_epilogue(const MatmulKernel& kernel, Writer& writer, const ResultTile& tile,
                    const std::vector<TileOutput>& outputs);

}  // namespace fg::shaders
