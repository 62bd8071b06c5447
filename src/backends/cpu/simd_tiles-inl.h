// Loops over tiles: one for each scalar primitive, reductions, and moves of data.
#if defined(FUSEGRAD_SIMD_TILES) == defined(HWY_TARGET_TOGGLE)
#ifdef FUSEGRAD_SIMD_TILES
#undef FUSEGRAD_SIMD_TILES
#else
#define FUSEGRAD_SIMD_TILES
#endif

#include "backends/cpu/simd_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fg::cpu::HWY_NAMESPACE {

struct MultiplyAdd {
  static HWY_INLINE Floats of(Floats a, Floats b, Floats c) { return hn::MulAdd(a, b, c); }
};

/// There are always three operands. The loads of those that `Function` ignores are optimised away.
template <class Function>
void map_tile(const Tile* operands, TileOut out, int64_t rows, int64_t cols) {
  const Tile a = operands[0];
  const Tile b = operands[1];
  const Tile c = operands[2];
  const auto is_dense = [&](const Tile& x) { return x.stride == (x.moves ? cols : 0); };
  if (out.stride == cols && is_dense(a) && is_dense(b) && is_dense(c))
    cols *= std::exchange(rows, 1);

  // Masking the column with 0 holds an operand still.
  const int64_t a_mask = a.moves ? -1 : 0;
  const int64_t b_mask = b.moves ? -1 : 0;
  const int64_t c_mask = c.moves ? -1 : 0;
  const int64_t whole = cols / lanes * lanes;
  for (int64_t row = 0; row < rows; ++row) {
    const float* pa = a.data + row * a.stride;
    const float* pb = b.data + row * b.stride;
    const float* pc = c.data + row * c.stride;
    float* result = out.data + row * out.stride;
#pragma GCC unroll 2
    for (int64_t col = 0; col < whole; col += lanes) {
      hn::StoreU(
          Function::of(hn::LoadU(df, pa + (col & a_mask)), hn::LoadU(df, pb + (col & b_mask)),
                       hn::LoadU(df, pc + (col & c_mask))),
          df, result + col);
    }
    if (const size_t rest = cols - whole; rest > 0) {
      hn::StoreN(Function::of(hn::LoadN(df, pa + (whole & a_mask), rest),
                              hn::LoadN(df, pb + (whole & b_mask), rest),
                              hn::LoadN(df, pc + (whole & c_mask), rest)),
                 df, result + whole, rest);
    }
  }
}

template <size_t... Ops>
TileFunction map_function_among(ScalarOp op, bool on_floats, std::index_sequence<Ops...>) {
  static constexpr std::array for_floats = {&map_tile<Primitive<ScalarOp{Ops}, true>>...};
  static constexpr std::array for_ints = {
      &map_tile<Primitive<ScalarOp{Ops}, !has_integer_form(ScalarOp{Ops})>>...};
  return (on_floats ? for_floats : for_ints).at(static_cast<size_t>(op));
}

inline TileFunction map_function(ScalarOp op, DType dtype) {
  return map_function_among(op, dtype == DType::f32, std::make_index_sequence<scalar_op_count>());
}

template <ScalarOp Op, bool OnFloats>
struct Reduction {
  static HWY_INLINE Floats combine(Floats a, Floats b) {
    return Primitive<Op, OnFloats>::of(a, b, b);
  }

  static HWY_INLINE Floats identity() {
    using Limits = std::numeric_limits<int32_t>;
    if constexpr (Op == ScalarOp::Add) return hn::Zero(df);
    if constexpr (OnFloats) return splat(Op == ScalarOp::Min ? infinity : -infinity);
    return as_floats(hn::Set(di, Op == ScalarOp::Min ? Limits::max() : Limits::min()));
  }

  /// Leaves the result in every lane.
  static HWY_INLINE Floats across_lanes(Floats x) {
    if constexpr (lanes >= 16) x = combine(x, hn::Reverse(df, x));
    if constexpr (lanes >= 8) x = combine(x, hn::Reverse8(df, x));
    x = combine(x, hn::Reverse4(df, x));
    return combine(x, hn::Reverse2(df, x));
  }

  static void along_rows(const Tile* operands, TileOut out, int64_t rows, int64_t cols) {
    const Tile x = operands[0];
    const int64_t mask = x.moves ? -1 : 0;
    for (int64_t row = 0; row < rows; ++row) {
      const float* terms = x.data + row * x.stride;
      Floats even = identity();
      Floats odd = identity();
      int64_t col = 0;
      for (; col + 2 * lanes <= cols; col += 2 * lanes) {
        even = combine(even, hn::LoadU(df, terms + (col & mask)));
        odd = combine(odd, hn::LoadU(df, terms + ((col + lanes) & mask)));
      }
      for (; col < cols; col += lanes)
        even = combine(even, hn::LoadNOr(identity(), df, terms + (col & mask), cols - col));
      hn::StoreU(across_lanes(combine(even, odd)), df, out.data + row * out.stride);
    }
  }

  static void down_columns(const Tile* operands, TileOut out, int64_t rows, int64_t cols) {
    const Tile x = operands[0];
    for (int64_t col = 0; col < cols; col += lanes) {
      const float* terms = x.data + (x.moves ? col : 0);
      Floats even = identity();
      Floats odd = identity();
      for (int64_t row = 0; row < rows; ++row) {
        even = combine(even, hn::LoadN(df, terms + row * x.stride, cols - col));
        std::swap(even, odd);
      }
      hn::StoreN(combine(even, odd), df, out.data + col, cols - col);
    }
  }

  static TileFunction function(bool vertical) { return vertical ? down_columns : along_rows; }
};

template <ScalarOp Op>
TileFunction reduce_function_of(DType dtype, bool down_columns) {
  return dtype == DType::f32 ? Reduction<Op, true>::function(down_columns)
                             : Reduction<Op, false>::function(down_columns);
}

inline TileFunction reduce_function(ScalarOp op, DType dtype, bool down_columns) {
  if (op == ScalarOp::Min) return reduce_function_of<ScalarOp::Min>(dtype, down_columns);
  if (op == ScalarOp::Max) return reduce_function_of<ScalarOp::Max>(dtype, down_columns);
  return reduce_function_of<ScalarOp::Add>(dtype, down_columns);
}

inline void copy(Tile from, TileOut out, int64_t rows, int64_t cols) {
  map_tile<Primitive<ScalarOp::Detach, true>>(std::array{from, from, from}.data(), out, rows, cols);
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
