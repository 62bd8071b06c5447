// Loops over tiles: one for each scalar primitive, and reductions.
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
HWY_FLATTEN void map_tile(const Tile* operands, TileOut out, int64_t rows, int64_t cols) {
  const Tile a = operands[0];
  const Tile b = operands[1];
  const Tile c = operands[2];
  const auto is_dense = [&](const Tile& x) { return x.stride == (x.moves ? cols : 0); };
  if (out.stride == cols && is_dense(a) && is_dense(b) && is_dense(c))
    cols *= std::exchange(rows, 1);

  // A step of 0 holds an operand still.
  const int64_t a_step = a.moves ? lanes : 0;
  const int64_t b_step = b.moves ? lanes : 0;
  const int64_t c_step = c.moves ? lanes : 0;
  for (int64_t row = 0; row < rows; ++row) {
    const float* pa = a.data + row * a.stride;
    const float* pb = b.data + row * b.stride;
    const float* pc = c.data + row * c.stride;
    float* result = out.data + row * out.stride;
    const auto at = [&](int64_t i) HWY_ATTR {
      return Function::of(hn::LoadU(df, pa + i * a_step), hn::LoadU(df, pb + i * b_step), hn::LoadU(df, pc + i * c_step));
    };
    int64_t left = cols;
    for (; left >= 2 * lanes; left -= 2 * lanes, result += 2 * lanes, pa += 2 * a_step, pb += 2 * b_step, pc += 2 * c_step) {
      const Floats first = at(0);
      const Floats second = at(1);
      hn::StoreU(first, df, result);
      hn::StoreU(second, df, result + lanes);
    }
    for (; left > 0; left -= lanes, result += lanes, pa += a_step, pb += b_step, pc += c_step) {
      hn::StoreN(Function::of(hn::LoadN(df, pa, left), hn::LoadN(df, pb, left), hn::LoadN(df, pc, left)), df, result, left);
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

  /// Four running results, so that no step waits for the last. `term(i)` gives the i-th vector.
  static HWY_INLINE Floats of_vectors(int64_t count, const auto& term) {
    std::array<Floats, 4> partial{identity(), identity(), identity(), identity()};
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
#pragma GCC unroll 4
      for (int64_t j = 0; j < 4; ++j) partial[j] = combine(partial[j], term(i + j));
    }
    for (; i < count; ++i) partial[0] = combine(partial[0], term(i));
    return combine(combine(partial[0], partial[1]), combine(partial[2], partial[3]));
  }

  static void along_rows(const Tile* operands, TileOut out, int64_t rows, int64_t cols) {
    const Tile x = operands[0];
    const int64_t step = x.moves ? lanes : 0;
    const int64_t whole = cols / lanes;
    for (int64_t row = 0; row < rows; ++row) {
      const float* terms = x.data + row * x.stride;
      Floats total = of_vectors(whole, [&](int64_t i) HWY_ATTR { return hn::LoadU(df, terms + i * step); });
      if (cols > whole * lanes) total = combine(total, hn::LoadNOr(identity(), df, terms + whole * step, cols - whole * lanes));
      hn::StoreU(across_lanes(total), df, out.data + row * out.stride);
    }
  }

  static void down_columns(const Tile* operands, TileOut out, int64_t rows, int64_t cols) {
    const Tile x = operands[0];
    for (int64_t col = 0; col < cols; col += lanes) {
      const float* terms = x.data + (x.moves ? col : 0);
      if (col + lanes <= cols) {
        hn::StoreU(of_vectors(rows, [&](int64_t row) HWY_ATTR { return hn::LoadU(df, terms + row * x.stride); }), df, out.data + col);
      } else {
        const auto rest = [&](int64_t row) HWY_ATTR { return hn::LoadN(df, terms + row * x.stride, cols - col); };
        hn::StoreN(of_vectors(rows, rest), df, out.data + col, cols - col);
      }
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

}  // namespace fg::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
