// The scalar primitives on vectors. Each is right on the whole range of floats, NaN included.
#if defined(FUSEGRAD_SIMD_MATH) == defined(HWY_TARGET_TOGGLE)
#ifdef FUSEGRAD_SIMD_MATH
#undef FUSEGRAD_SIMD_MATH
#else
#define FUSEGRAD_SIMD_MATH
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "backends/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace fg::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::CappedTag<float, max_lanes> df;
inline constexpr hn::RebindToSigned<decltype(df)> di;
inline constexpr hn::RebindToUnsigned<decltype(df)> du;
inline constexpr int64_t lanes = hn::MaxLanes(df);
using Floats = hn::Vec<decltype(df)>;
using Ints = hn::Vec<decltype(di)>;

inline constexpr float infinity = std::numeric_limits<float>::infinity();

HWY_INLINE Floats splat(float x) { return hn::Set(df, x); }
HWY_INLINE Ints as_ints(Floats x) { return hn::BitCast(di, x); }
HWY_INLINE Floats as_floats(Ints x) { return hn::BitCast(df, x); }

/// The coefficients come highest power first.
template <size_t N>
HWY_INLINE Floats polynomial(Floats x, const std::array<float, N>& coefficients) {
  const float* terms = coefficients.data();
#if HWY_ARCH_WASM
  asm("" : "+r"(terms));  // an engine loads a constant in one instruction, but builds it in four
#endif
  Floats sum = splat(terms[0]);
#pragma GCC unroll 8
  for (size_t i = 1; i < N; ++i) sum = hn::MulAdd(sum, x, splat(terms[i]));
  return sum;
}

/// Whether Min and Max give their second operand if either is NaN.
inline constexpr bool prefers_second = HWY_ARCH_X86 || HWY_ARCH_WASM;

// These keep NaN.
HWY_INLINE Floats at_most(Floats x, float high) {
  return prefers_second ? hn::Min(splat(high), x)
                        : hn::IfThenElse(hn::Gt(x, splat(high)), splat(high), x);
}
HWY_INLINE Floats at_least(Floats x, float low) {
  return prefers_second ? hn::Max(splat(low), x)
                        : hn::IfThenElse(hn::Lt(x, splat(low)), splat(low), x);
}

/// 2^(f + n), for |f| <= 1 / 2 and a whole n in [-252, 254]. The polynomial is a minimax fit, to
/// 1e-7.
HWY_INLINE Floats scaled_exp2(Floats f, Floats n) {
  static constexpr std::array fit = {0.0013264727F, 0.009671513F, 0.055507336F,
                                     0.24022242F,   0.693147F,    1.0F};
#if HWY_TARGET <= HWY_AVX3
  return hn::MulByFloorPow2(polynomial(f, fit), n);
#else
  const Ints exponent = as_ints(hn::Add(n, splat(0x1.8p23F + 2 * 127)));  // in the low bits
  const Ints half = hn::ShiftRight<1>(exponent);  // two factors, so that each is a normal float
  return hn::Mul(hn::Mul(polynomial(f, fit), as_floats(hn::ShiftLeft<23>(half))),
                 as_floats(hn::ShiftLeft<23>(hn::Sub(exponent, half))));
#endif
}

HWY_INLINE Floats exp(Floats x) {
  constexpr float ln2_high = 0.693359375F;  // few bits, so that n times it is exact
  constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
  const Floats log2e = splat(std::numbers::log2e_v<float>);
  x = at_most(at_least(x, -110), 90);
  const Floats n = hn::Round(hn::Mul(x, log2e));
  return scaled_exp2(
      hn::Mul(hn::NegMulAdd(n, splat(ln2_low), hn::NegMulAdd(n, splat(ln2_high), x)), log2e), n);
}

/// 2^x, for x in [-252, 128).
HWY_INLINE Floats exp2_in_range(Floats x) {
  const Floats n = hn::Round(x);
  return scaled_exp2(hn::Sub(x, n), n);
}

/// 2^x, for x < 128.
HWY_INLINE Floats exp2(Floats x) { return exp2_in_range(at_least(x, -160)); }

HWY_INLINE Floats log(Floats x) {
  const auto ordinary = hn::And(hn::Gt(x, hn::Zero(df)), hn::Lt(x, splat(infinity)));
  const Floats special = hn::IfThenElse(hn::Eq(x, hn::Zero(df)), splat(-infinity),
                                        hn::IfThenElse(hn::Lt(x, hn::Zero(df)), hn::NaN(df), x));
  return hn::IfThenElse(ordinary, hn::Log(df, x), special);
}

template <bool Cosine>
HWY_INLINE Floats sine(Floats x) {
  const Floats fast = Cosine ? hn::Cos(df, x) : hn::Sin(df, x);
  const auto in_range = hn::Lt(hn::Abs(x), splat(30000));  // of Highway's argument reduction
  if (hn::AllTrue(df, in_range)) return fast;
  std::array<float, lanes> values;
  hn::StoreU(x, df, values.data());
  for (float& value : values) value = Cosine ? std::cos(value) : std::sin(value);
  return hn::IfThenElse(in_range, fast, hn::LoadU(df, values.data()));
}

HWY_INLINE Floats erf(Floats x) {
  const Floats size = at_most(hn::Abs(x), erf_limit);
  const Floats far = hn::Sub(splat(1), exp2(hn::Mul(size, polynomial(size, erf_exponent))));
  const Floats near = hn::Mul(x, polynomial(hn::Mul(x, x), erf_series));
  return hn::IfThenElse(hn::Lt(size, splat(erf_series_limit)), near, hn::CopySignToAbs(far, x));
}

/// Of an ordinary number. AVX-512 has an estimate of 14 bits, which one Newton step makes exact
/// sooner than some processors divide.
HWY_INLINE Floats reciprocal(Floats x) {
  if (HWY_TARGET > HWY_AVX3) return hn::Div(splat(1), x);
  const Floats estimate = hn::ApproximateReciprocal(x);
  return hn::MulAdd(hn::NegMulAdd(x, estimate, splat(1)), estimate, estimate);
}

template <bool Slope>
HWY_INLINE Floats gelu(Floats x) {
  const Floats size = at_most(hn::Abs(x), tail_limit);
  const Floats t = reciprocal(hn::MulAdd(size, splat(tail_scale), splat(1)));
  const Floats density = exp2_in_range(polynomial(hn::Mul(size, size), density_exponent));
  if (!Slope)
    return hn::NegMulAdd(hn::Mul(hn::Mul(size, t), polynomial(t, tail_ratio)), density,
                         at_least(x, 0));
  const Floats on_the_left = hn::Mul(density, hn::MulSub(t, polynomial(t, tail_ratio), size));
  return hn::IfThenElse(hn::Lt(x, hn::Zero(df)), on_the_left, hn::Sub(splat(1), on_the_left));
}

HWY_INLINE Floats tanh(Floats x) {
  const Floats size = hn::Abs(x);
  const Floats far =
      hn::Sub(splat(1), hn::Div(splat(2), hn::Add(exp(hn::Add(size, size)), splat(1))));
  const Floats near = hn::Mul(x, polynomial(hn::Mul(x, x), tanh_series));
  return hn::IfThenElse(hn::Lt(size, splat(tanh_series_limit)), near, hn::CopySignToAbs(far, x));
}

HWY_INLINE Floats sigmoid(Floats x) {
  return hn::Div(splat(1), hn::Add(exp(hn::Neg(x)), splat(1)));
}

HWY_INLINE Floats softplus(Floats x) {
  return hn::Add(at_least(x, 0), hn::Log1p(df, exp(hn::Neg(hn::Abs(x)))));
}

HWY_INLINE Floats pow(Floats base, Floats exponent) {
  const Floats size = hn::Abs(base);
  const auto is_one = hn::Or(hn::Eq(exponent, hn::Zero(df)), hn::Eq(size, splat(1)));
  const Floats power = hn::IfThenElse(is_one, splat(1), exp(hn::Mul(exponent, log(size))));
  const auto is_whole = [](Floats x) HWY_ATTR { return hn::Eq(hn::Floor(x), x); };
  const Floats of_negative =
      hn::IfThenElse(is_whole(hn::Mul(exponent, splat(0.5F))), power,
                     hn::IfThenElse(is_whole(exponent), hn::Neg(power), hn::NaN(df)));
  return hn::IfThenElse(hn::Lt(base, hn::Zero(df)), of_negative, power);
}

HWY_INLINE Ints hash(Ints key, Ints index) {
  const auto mix = [](Ints signed_x) HWY_ATTR {
    auto x = hn::BitCast(du, signed_x);
    x = hn::Mul(hn::Xor(x, hn::ShiftRight<16>(x)), hn::Set(du, hash_factors[0]));
    x = hn::Mul(hn::Xor(x, hn::ShiftRight<15>(x)), hn::Set(du, hash_factors[1]));
    return hn::BitCast(di, hn::Xor(x, hn::ShiftRight<16>(x)));
  };
  return mix(hn::Xor(mix(hn::Add(index, key)), key));
}

template <ScalarOp Op, class V>
HWY_INLINE auto compare(V a, V b) {
  if constexpr (Op == ScalarOp::Less) return hn::Lt(a, b);
  if constexpr (Op == ScalarOp::LessEqual) return hn::Le(a, b);
  if constexpr (Op == ScalarOp::Equal) return hn::Eq(a, b);
  if constexpr (Op == ScalarOp::NotEqual) return hn::Not(hn::Eq(a, b));
}

/// The primitives that floats and integers have in common.
template <ScalarOp Op, class V>
HWY_INLINE Floats arithmetic(V a, V b) {
  using enum ScalarOp;
  const auto value = [](V x) HWY_ATTR { return hn::BitCast(df, x); };
  const auto truth = [](auto mask) HWY_ATTR {
    return as_floats(hn::IfThenElseZero(hn::RebindMask(di, mask), hn::Set(di, 1)));
  };
  const auto keeping_nan = [&](V extreme) HWY_ATTR {
    if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
      if (!prefers_second) extreme = hn::IfThenElse(hn::IsNaN(a), a, extreme);
      extreme = hn::IfThenElse(hn::IsNaN(b), b, extreme);
    }
    return value(extreme);
  };
  if constexpr (Op == Neg) return value(hn::Neg(a));
  if constexpr (Op == Abs) return value(hn::Abs(a));
  if constexpr (Op == Add) return value(hn::Add(a, b));
  if constexpr (Op == Sub) return value(hn::Sub(a, b));
  if constexpr (Op == Mul) return value(hn::Mul(a, b));
  if constexpr (Op == Min) return keeping_nan(hn::Min(b, a));
  if constexpr (Op == Max) return keeping_nan(hn::Max(b, a));
  if constexpr (Op >= Less && Op <= NotEqual) return truth(compare<Op>(a, b));
}

constexpr bool has_integer_form(ScalarOp op) {
  using enum ScalarOp;
  return op == Neg || op == Abs || (op >= Add && op <= NotEqual && op != Div && op != Pow);
}

template <ScalarOp Op, bool OnFloats>
struct Primitive {
  static HWY_INLINE Floats of(Floats a, [[maybe_unused]] Floats b, [[maybe_unused]] Floats c) {
    using enum ScalarOp;
    // clang-format off
    if constexpr (has_integer_form(Op) && OnFloats) return arithmetic<Op>(a, b);
    else if constexpr (has_integer_form(Op)) return arithmetic<Op>(as_ints(a), as_ints(b));
    else if constexpr (Op == Floor) return hn::Floor(a);
    else if constexpr (Op == Relu) return at_least(a, 0);
    else if constexpr (Op == Sqrt) return hn::Sqrt(a);
    else if constexpr (Op == Rsqrt) return hn::Div(splat(1), hn::Sqrt(a));
    else if constexpr (Op == Exp) return exp(a);
    else if constexpr (Op == Log) return log(a);
    else if constexpr (Op == Sin || Op == Cos) return sine<Op == Cos>(a);
    else if constexpr (Op == Erf) return erf(a);
    else if constexpr (Op == Tanh) return tanh(a);
    else if constexpr (Op == Sigmoid) return sigmoid(a);
    else if constexpr (Op == Softplus) return softplus(a);
    else if constexpr (Op == Gelu || Op == GeluSlope) return gelu<Op == GeluSlope>(a);
    else if constexpr (Op == Div) return hn::Div(a, b);
    else if constexpr (Op == Pow) return pow(a, b);
    else if constexpr (Op == Select) return as_floats(hn::IfThenElse(hn::Eq(as_ints(a), hn::Zero(di)), as_ints(c), as_ints(b)));
    else if constexpr (Op == ToFloat) return hn::ConvertTo(df, as_ints(a));
    else if constexpr (Op == ToInt) return as_floats(hn::ConvertTo(di, hn::IfThenZeroElse(hn::IsNaN(a), a)));
    else if constexpr (Op == Detach) return a;
    else if constexpr (Op == Hash) return as_floats(hash(as_ints(a), as_ints(b)));
    else if constexpr (Op == UnitFloat) return hn::Mul(hn::ConvertTo(df, hn::BitCast(di, hn::ShiftRight<8>(hn::BitCast(du, a)))), splat(0x1p-24F));
    else static_assert(OnFloats && Op == Neg, "a scalar primitive has no SIMD form");
    // clang-format on
  }
};

}  // namespace fg::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
