// Moves of data between memory and tiles.
#if defined(FUSEGRAD_SIMD_MOVES) == defined(HWY_TARGET_TOGGLE)
#ifdef FUSEGRAD_SIMD_MOVES
#undef FUSEGRAD_SIMD_MOVES
#else
#define FUSEGRAD_SIMD_MOVES
#endif

#include "backends/cpu/simd_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fg::cpu::HWY_NAMESPACE {

/// With a `step` of 0, one vector is repeated.
HWY_INLINE void copy_run(const float* from, int64_t step, float* to, int64_t length) {
#pragma GCC unroll 2
  for (; length >= lanes; length -= lanes, from += step, to += lanes)
    hn::StoreU(hn::LoadU(df, from), df, to);
  if (length > 0) hn::StoreN(hn::LoadN(df, from, length), df, to, length);
}

/// Calls `visit(memory, row, col, length)` for each contiguous run.
HWY_INLINE void for_each_run(const Patchwork& given, const auto& visit) {
  const Patchwork patches = given;  // copies, which the stores cannot alias
  for (const Stretch down : patches.rows) {
    for (const Stretch across : patches.cols) {
      float* memory = patches.base + down.offset + across.offset;
      for (int64_t row = down.at; row < down.at + down.length; ++row, memory += patches.row_stride)
        visit(memory, row, across.at, across.length);
    }
  }
}

inline void read_patches(const Patchwork& patches, TileOut out) {
  for_each_run(patches,
               [out](const float* memory, int64_t row, int64_t col, int64_t length) HWY_ATTR {
                 copy_run(memory, lanes, out.data + row * out.stride + col, length);
               });
}

inline void write_patches(const Patchwork& patches, Tile tile) {
  for_each_run(patches, [tile](float* memory, int64_t row, int64_t col, int64_t length) HWY_ATTR {
    copy_run(tile.data + row * tile.stride + (tile.moves ? col : 0), tile.moves ? lanes : 0, memory,
             length);
  });
}

inline void shuffle(const float* from, std::span<const Shuffle> shuffles, float* out) {
  for (const Shuffle& vector : shuffles) {
    const Ints picks = hn::LoadU(di, vector.picks.data());
    const auto within = hn::IndicesFromVec(df, hn::And(picks, hn::Set(di, lanes - 1)));
    const auto picked = [&](int64_t first) HWY_ATTR {
      return hn::TableLookupLanes(hn::LoadN(df, from + vector.start + first, vector.span - first),
                                  within);
    };
    Floats result = picked(0);
    for (int32_t first = lanes; first < vector.span; first += lanes) {
      result = hn::IfThenElse(hn::RebindMask(df, hn::Lt(picks, hn::Set(di, first))), result,
                              picked(first));
    }
    hn::StoreU(result, df, std::exchange(out, out + lanes));
  }
}

inline void spread(const float* from, int64_t stride, float* out, int64_t rows) {
  for (int64_t row = 0; row < rows; ++row)
    hn::StoreU(splat(from[row * stride]), df, out + row * lanes);
}

inline void ramp(int32_t first, int32_t row_step, int32_t col_step, TileOut out, int64_t rows,
                 int64_t cols) {
  const Ints vector_step = hn::Mul(hn::Set(di, col_step), hn::Set(di, lanes));
  Ints row_start = hn::MulAdd(hn::Iota(di, 0), hn::Set(di, col_step), hn::Set(di, first));
  for (int64_t row = 0; row < rows; ++row, row_start = hn::Add(row_start, hn::Set(di, row_step))) {
    Ints values = row_start;
    for (int64_t col = 0; col < cols; col += lanes, values = hn::Add(values, vector_step)) {
      hn::StoreN(as_floats(values), df, out.data + row * out.stride + col, cols - col);
    }
  }
}

/// Interleaving the two halves of a list of vectors, log2(lanes) times over, transposes it.
template <bool Whole>
HWY_INLINE void transpose_block(const float* from, int64_t stride, TileOut out, int64_t rows,
                                int64_t cols) {
  std::array<Floats, lanes> block;
#pragma GCC unroll 16
  for (int64_t col = 0; col < lanes; ++col) {
    block[col] = Whole        ? hn::LoadU(df, from + col * stride)
                 : col < cols ? hn::LoadN(df, from + col * stride, rows)
                              : hn::Zero(df);
  }
#pragma GCC unroll 4
  for (int64_t round = 1; round < lanes; round *= 2) {
    std::array<Floats, lanes> mixed;
#pragma GCC unroll 8
    for (int64_t i = 0; i < lanes / 2; ++i) {
      mixed[2 * i] = hn::InterleaveWholeLower(df, block[i], block[i + lanes / 2]);
      mixed[2 * i + 1] = hn::InterleaveWholeUpper(df, block[i], block[i + lanes / 2]);
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < lanes; ++i) block[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int64_t row = 0; row < lanes; ++row) {
    if (Whole) {
      hn::StoreU(block[row], df, out.data + row * out.stride);
    } else if (row < rows) {
      hn::StoreN(block[row], df, out.data + row * out.stride, cols);
    }
  }
}

inline void transpose(const float* from, int64_t stride, TileOut out, int64_t rows, int64_t cols) {
  for (int64_t col = 0; col < cols; col += lanes) {
    for (int64_t row = 0; row < rows; row += lanes) {
      const float* source = from + col * stride + row;
      const TileOut target{out.data + row * out.stride + col, out.stride};
      if (row + lanes <= rows && col + lanes <= cols) {
        transpose_block<true>(source, stride, target, lanes, lanes);
      } else {
        transpose_block<false>(source, stride, target, rows - row, cols - col);
      }
    }
  }
}

}  // namespace fg::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
