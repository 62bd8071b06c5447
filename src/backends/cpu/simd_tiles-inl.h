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

template <ScalarOp Op, bool OnFloats>
struct Single {
  static HWY_INLINE Floats of(Floats a, Floats b, Floats c, Floats) {
    return Primitive<Op, OnFloats>::of(a, b, c);
  }
};

template <ScalarOp Outer, int Side, ScalarOp Inner>
struct ArithmeticPair {
  static HWY_INLINE Floats of(Floats a, Floats b, Floats c, Floats) {
    using enum ScalarOp;
    if constexpr (Inner == Mul && Outer == Add) return hn::MulAdd(a, b, c);
    if constexpr (Inner == Mul && Outer == Sub)
      return Side == 0 ? hn::MulSub(a, b, c) : hn::NegMulAdd(a, b, c);
    const Floats inner = Primitive<Inner, true>::of(a, b, b);
    return Side == 0 ? Primitive<Outer, true>::of(inner, c, c)
                     : Primitive<Outer, true>::of(c, inner, c);
  }
};

template <ScalarOp Comparison, bool OnFloats>
struct SelectBy {
  static HWY_INLINE Floats of(Floats a, Floats b, Floats if_true, Floats if_false) {
    if constexpr (OnFloats) return hn::IfThenElse(compare<Comparison>(a, b), if_true, if_false);
    return hn::IfThenElse(hn::RebindMask(df, compare<Comparison>(as_ints(a), as_ints(b))), if_true,
                          if_false);
  }
};

/// `&` and `|` of a comparison and another boolean, as masks are built.
template <ScalarOp Outer, ScalarOp Comparison, bool OnFloats>
struct LogicPair {
  static HWY_INLINE Floats of(Floats a, Floats b, Floats other, Floats) {
    return Primitive<Outer, false>::of(Primitive<Comparison, OnFloats>::of(a, b, b), other, other);
  }
};

/// There are always four operands. The loads of those that `Function` ignores are optimised away.
template <class Function>
HWY_FLATTEN void map_tile(const Tile* const* operands, TileOut out, int64_t rows, int64_t cols) {
  const Tile a = *operands[0];
  const Tile b = *operands[1];
  const Tile c = *operands[2];
  const Tile d = *operands[3];
  const auto is_dense = [&](const Tile& x) { return x.stride == (x.moves ? cols : 0); };
  if (out.stride == cols && is_dense(a) && is_dense(b) && is_dense(c) && is_dense(d))
    cols *= std::exchange(rows, 1);

  // Masking the column with 0 holds an operand still.
  const auto mask = [](const Tile& x) -> int64_t { return x.moves ? -1 : 0; };
  const int64_t whole = cols / lanes * lanes;
  for (int64_t row = 0; row < rows; ++row) {
    const auto at = [&](int64_t col, const auto& load) HWY_ATTR {
      const auto of = [&](const Tile& x)
                          HWY_ATTR { return load(x.data + row * x.stride + (col & mask(x))); };
      return Function::of(of(a), of(b), of(c), of(d));
    };
    float* const result = out.data + row * out.stride;
#pragma GCC unroll 2
    for (int64_t col = 0; col < whole; col += lanes)
      hn::StoreU(at(col, [](const float* x) HWY_ATTR { return hn::LoadU(df, x); }), df,
                 result + col);
    if (const size_t rest = cols - whole; rest > 0) {
      hn::StoreN(at(whole, [rest](const float* x) HWY_ATTR { return hn::LoadN(df, x, rest); }), df,
                 result + whole, rest);
    }
  }
}

template <ScalarOp Inner>
TileFunction arithmetic_pair(ScalarOp outer, int side) {
  using enum ScalarOp;
  if (outer == Add) return map_tile<ArithmeticPair<Add, 0, Inner>>;
  if (outer == Mul) return map_tile<ArithmeticPair<Mul, 0, Inner>>;
  if (outer == Sub)
    return side == 0 ? map_tile<ArithmeticPair<Sub, 0, Inner>>
                     : map_tile<ArithmeticPair<Sub, 1, Inner>>;
  return outer == Div && side == 1 ? map_tile<ArithmeticPair<Div, 1, Inner>> : nullptr;
}

template <ScalarOp Comparison, bool OnFloats>
TileFunction comparison_pair(ScalarOp outer, int side) {
  using enum ScalarOp;
  if (outer == Min) return map_tile<LogicPair<Min, Comparison, OnFloats>>;
  if (outer == Max) return map_tile<LogicPair<Max, Comparison, OnFloats>>;
  return outer == Select && side == 0 ? map_tile<SelectBy<Comparison, OnFloats>> : nullptr;
}

inline TileFunction pair_function(ScalarOp outer, int side, ScalarOp inner, DType dtype) {
  using enum ScalarOp;
  const bool on_floats = dtype == DType::f32;
  if (inner == Less)
    return (on_floats ? comparison_pair<Less, true> : comparison_pair<Less, false>)(outer, side);
  if (inner == Equal)
    return (on_floats ? comparison_pair<Equal, true> : comparison_pair<Equal, false>)(outer, side);
  if (!on_floats) return nullptr;
  if (inner == Mul) return arithmetic_pair<Mul>(outer, side);
  return inner == Add   ? arithmetic_pair<Add>(outer, side)
         : inner == Sub ? arithmetic_pair<Sub>(outer, side)
                        : nullptr;
}

template <size_t... Ops>
TileFunction map_function_among(ScalarOp op, bool on_floats, std::index_sequence<Ops...>) {
  static constexpr std::array for_floats = {&map_tile<Single<ScalarOp{Ops}, true>>...};
  static constexpr std::array for_ints = {
      &map_tile<Single<ScalarOp{Ops}, !has_integer_form(ScalarOp{Ops})>>...};
  return (on_floats ? for_floats : for_ints).at(static_cast<size_t>(op));
}

inline TileFunction map_function(ScalarOp op, DType dtype) {
  return map_function_among(op, dtype == DType::f32, std::make_index_sequence<scalar_op_count>());
}

template <ScalarOp Op, bool OnFloats, bool OfProducts = false>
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

  /// Takes in one vector of each operand, or its first `count` lanes.
  template <bool Whole>
  static HWY_INLINE Floats absorb(Floats total, const float* a, const float* b, size_t count) {
    const auto load = [count](const float* x) HWY_ATTR {
      return Whole ? hn::LoadU(df, x) : hn::LoadNOr(identity(), df, x, count);
    };
    return OfProducts ? hn::MulAdd(load(a), load(b), total) : combine(total, load(a));
  }

  /// With four running results, so that no step waits for the last.
  template <bool Whole>
  static HWY_INLINE Floats of_vectors(const float* a, int64_t a_step, const float* b,
                                      int64_t b_step, int64_t vectors, size_t count = lanes) {
    Floats first = identity();
    Floats second = first;
    Floats third = first;
    Floats fourth = first;
    for (; vectors >= 4; vectors -= 4, a += 4 * a_step, b += 4 * b_step) {
      first = absorb<Whole>(first, a, b, count);
      second = absorb<Whole>(second, a + a_step, b + b_step, count);
      third = absorb<Whole>(third, a + 2 * a_step, b + 2 * b_step, count);
      fourth = absorb<Whole>(fourth, a + 3 * a_step, b + 3 * b_step, count);
    }
    for (; vectors > 0; --vectors, a += a_step, b += b_step)
      first = absorb<Whole>(first, a, b, count);
    return combine(combine(first, second), combine(third, fourth));
  }

  HWY_FLATTEN static void along_rows(const Tile* const* operands, TileOut out, int64_t rows,
                                     int64_t cols) {
    const Tile x = *operands[0];
    const Tile y = *operands[1];
    const auto [x_step, y_step, whole] =
        std::array{x.moves ? lanes : 0, y.moves ? lanes : 0, cols / lanes};
    for (int64_t row = 0; row < rows; ++row) {
      const float* a = x.data + row * x.stride;
      const float* b = y.data + row * y.stride;
      Floats total = of_vectors<true>(a, x_step, b, y_step, whole);
      if (cols % lanes != 0)
        total = absorb<false>(total, a + whole * x_step, b + whole * y_step, cols % lanes);
      hn::StoreU(across_lanes(total), df, out.data + row * out.stride);
    }
  }

  HWY_FLATTEN static void down_columns(const Tile* const* operands, TileOut out, int64_t rows,
                                       int64_t cols) {
    const Tile x = *operands[0];
    const Tile y = *operands[1];
    for (int64_t col = 0; col < cols; col += lanes) {
      const float* a = x.data + (x.moves ? col : 0);
      const float* b = y.data + (y.moves ? col : 0);
      if (col + lanes <= cols) {
        hn::StoreU(of_vectors<true>(a, x.stride, b, y.stride, rows), df, out.data + col);
      } else {
        hn::StoreN(of_vectors<false>(a, x.stride, b, y.stride, rows, cols - col), df,
                   out.data + col, cols - col);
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
