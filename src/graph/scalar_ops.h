// The scalar primitives. All that is known about each stands in one row of the table in
// scalar_ops.cpp, but for its SIMD form, which must be compiled once for each instruction set.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "fusegrad/tensor.h"

namespace fg {

enum class ScalarOp : uint8_t {
  // clang-format off
  Neg, Abs, Floor, Relu, Sqrt, Rsqrt, Exp, Log, Sin, Cos, Erf, Tanh, Sigmoid, Softplus,
  Gelu, GeluSlope,
  Add, Sub, Mul, Div, Min, Max, Pow,
  Less, LessEqual, Equal, NotEqual, Select,
  ToFloat, ToInt, Detach, Hash, UnitFloat,
  // clang-format on
};

inline constexpr size_t scalar_op_count = static_cast<size_t>(ScalarOp::UnitFloat) + 1;

/// How the types of the operands and of the result come about.
enum class Typing : uint8_t {
  Float,    // operands become f32
  Number,   // operands are promoted together, to i32 at least
  Same,     // operands are promoted together
  Compare,  // as Same, and the result is boolean
  Given,    // the op that wraps the primitive sees to it
};

/// What a derivative may use: the operands, the result `y` and the gradient `g` of the result.
struct DerivativeInputs {
  Tensor a, b, c, y, g;
};

struct ScalarInfo {
  ScalarOp op;
  std::string_view name;
  Typing typing;
  /// In units of one addition. Decides what is recomputed and what is stored.
  int cost;
  /// An expression in the syntax that WGSL and CUDA share. $a, $b and $c are the operands.
  std::string_view shader;
  /// The value for constant operands.
  double (*fold)(double a, double b, double c);
  /// The gradient for each operand; null where there is none.
  std::array<Tensor (*)(const DerivativeInputs&), 3> derivative{};
};

const ScalarInfo& info(ScalarOp op);

/// The value that leaves a reduction by Add, Min or Max unchanged.
double identity_of(ScalarOp op, DType dtype);

/// `value` as an element of that type holds it: floats round, integers wrap.
double representable(double value, DType dtype);

/// The word in memory for a representable value.
uint32_t element_bits(double value, DType dtype);

// Definitions that every backend shares, so that they agree.

/// Hash(key, index) is mix(mix(index + key) ^ key), where mix(x) does x ^= x >> 16, multiplies by
/// the first factor, does x ^= x >> 15, multiplies by the second and does x ^= x >> 16. The factors
/// are those of Chris Wellons' "lowbias32".
inline constexpr std::array<uint32_t, 2> hash_factors = {0x7feb352dU, 0x846ca68bU};

/// An element is dropped where its hash, as a signed integer, is below this.
int32_t dropout_threshold(double rate);

/// erf(x) = 1 - 2^(x P(x)) for 0 <= x <= erf_limit; P's coefficients, the highest power first.
/// Below erf_series_limit that form cancels, so x Q(x^2) is used, from the Taylor series.
inline constexpr float erf_limit = 4;
inline constexpr std::array<float, 8> erf_exponent = {
    -4.534251e-05F, 0.00044539064F, -0.0014891075F, -0.0007751082F,
    0.028254045F,   -0.14848176F,   -0.9184164F,    -1.6279086F};
inline constexpr float erf_series_limit = 0.25F;
inline constexpr std::array<float, 4> erf_series = {-0.026866171F, 0.11283792F, -0.37612639F,
                                                    1.1283792F};

/// For x >= 0, P(N(0, 1) > x) is the density at x times t P(t), with t = 1 / (1 + tail_scale x), to
/// within 7.5e-8 (Abramowitz and Stegun, 26.2.17). So GELU and its slope each take one exponential.
inline constexpr float tail_scale = 0.2316419F;
inline constexpr std::array<float, 5> tail_ratio = {1.330274429F, -1.821255978F, 1.781477937F,
                                                    -0.356563782F, 0.319381530F};
/// The density is 2^(density_exponent[0] x^2 + density_exponent[1]), and nothing past tail_limit.
inline constexpr std::array<float, 2> density_exponent = {-0.72134752F, -1.32574806F};
inline constexpr float tail_limit = 14;

/// tanh(x) = 1 - 2 / (e^(2x) + 1) cancels near 0 too, and is x Q(x^2) there.
inline constexpr float tanh_series_limit = 0.25F;
inline constexpr std::array<float, 5> tanh_series = {62 / 2835.0F, -17 / 315.0F, 2 / 15.0F,
                                                     -1 / 3.0F, 1.0F};

}  // namespace fg
