#include "graph/scalar_ops.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "graph/primitives.h"

namespace fg {
namespace {

uint32_t bits_of(double integer) { return static_cast<uint32_t>(static_cast<int64_t>(integer)); }

uint32_t mix(uint32_t x) {
  x = (x ^ (x >> 16)) * hash_factors[0];
  x = (x ^ (x >> 15)) * hash_factors[1];
  return x ^ (x >> 16);
}

double hash(double key, double index) {
  return static_cast<int32_t>(mix(mix(bits_of(index) + bits_of(key)) ^ bits_of(key)));
}

double to_int(double x) {
  using Limits = std::numeric_limits<int32_t>;
  return std::isnan(x) ? 0 : std::clamp<double>(std::trunc(x), Limits::min(), Limits::max());
}

constexpr double peak_density = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

double normal_below(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

/// The gradient of a minimum or maximum for one operand. A tie shares it, as in PyTorch.
Tensor share(const Tensor& g, const Tensor& wins, const Tensor& tie) {
  return where(wins, g, where(tie, g * 0.5, 0));
}

#define FOLD(expression)                                                                          \
  []([[maybe_unused]] double a, [[maybe_unused]] double b, [[maybe_unused]] double c) -> double { \
    return expression;                                                                            \
  }
#define D(expression)                        \
  [](const DerivativeInputs& in) -> Tensor { \
    const auto& [a, b, c, y, g] = in;        \
    return expression;                       \
  }

using enum ScalarOp;
using enum Typing;

// clang-format off
constexpr auto table = std::to_array<ScalarInfo>({
  {Neg,      "neg",      Number, 1, "-$a",             FOLD(-a),               {D(-g)}},
  {Abs,      "abs",      Number, 1, "abs($a)",         FOLD(std::abs(a)),      {D(where(a > 0, g, where(a < 0, -g, 0)))}},
  {Floor,    "floor",    Float,  1, "floor($a)",       FOLD(std::floor(a))},
  {Relu,     "relu",     Float,  1, "select($a, 0.0f, $a < 0.0f)", FOLD(a < 0 ? 0 : a), {D(where(y > 0, g, 0))}},
  {Sqrt,     "sqrt",     Float,  4, "sqrt($a)",        FOLD(std::sqrt(a)),     {D(g * 0.5 / y)}},
  {Rsqrt,    "rsqrt",    Float,  6, "inverseSqrt($a)", FOLD(1 / std::sqrt(a)), {D(g * y * (y * y * -0.5))}},
  {Exp,      "exp",      Float,  8, "exp($a)",         FOLD(std::exp(a)),      {D(g * y)}},
  {Log,      "log",      Float,  8, "log($a)",         FOLD(std::log(a)),      {D(g / a)}},
  {Sin,      "sin",      Float, 10, "sin(fg_turn($a))", FOLD(std::sin(a)),     {D(g * cos(a))}},
  {Cos,      "cos",      Float, 10, "cos(fg_turn($a))", FOLD(std::cos(a)),     {D(-g * sin(a))}},
  {Erf,      "erf",      Float, 12, "fg_erf($a)",      FOLD(std::erf(a)),      {D(g * (exp(-(a * a)) * (2 * std::numbers::inv_sqrtpi)))}},
  {Tanh,     "tanh",     Float, 12, "fg_tanh($a)",     FOLD(std::tanh(a)),     {D(g * (1 - y * y))}},
  {Sigmoid,  "sigmoid",  Float, 12, "fg_sigmoid($a)",  FOLD(1 / (1 + std::exp(-a))), {D(g * (y * (1 - y)))}},
  {Softplus, "softplus", Float, 20, "fg_softplus($a)", FOLD(std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a)))), {D(g * sigmoid(a))}},
  {Gelu,     "gelu",     Float, 12, "fg_gelu($a)",     FOLD(a * normal_below(a)), {D(g * map(GeluSlope, DType::f32, {a}))}},
  {GeluSlope, "gelu_slope", Float, 12, "fg_gelu_slope($a)", FOLD(normal_below(a) + a * std::exp(-a * a / 2) * peak_density),
      {D(g * exp(a * a * -0.5) * (2 - a * a) * peak_density)}},

  {Add, "add",      Number, 1, "$a + $b",        FOLD(a + b), {D(g), D(g)}},
  {Sub, "subtract", Number, 1, "$a - $b",        FOLD(a - b), {D(g), D(-g)}},
  {Mul, "multiply", Number, 1, "$a * $b",        FOLD(a * b), {D(g * b), D(g * a)}},
  {Div, "divide",   Float,  4, "$a / $b",        FOLD(a / b), {D(g / b), D(-(g / b * y))}},
  {Min, "minimum",  Same,   1, "min($a, $b)",    FOLD(a < b || std::isnan(a) ? a : b), {D(share(g, a < b, a == b)), D(share(g, b < a, a == b))}},
  {Max, "maximum",  Same,   1, "max($a, $b)",    FOLD(a > b || std::isnan(a) ? a : b), {D(share(g, a > b, a == b)), D(share(g, b > a, a == b))}},
  {Pow, "pow",      Float, 24, "fg_pow($a, $b)", FOLD(std::pow(a, b)),
      {D(where(b == 0, 0, g * b * pow(a, b - 1))), D(where(a == 0, 0, g * y * log(a)))}},

  {Less,      "less",       Compare, 1, "i32($a < $b)",             FOLD(a < b)},
  {LessEqual, "less_equal", Compare, 1, "i32($a <= $b)",            FOLD(a <= b)},
  {Equal,     "equal",      Compare, 1, "i32($a == $b)",            FOLD(a == b)},
  {NotEqual,  "not_equal",  Compare, 1, "i32(!($a == $b))",         FOLD(a != b)},
  {Select,    "where",      Given,   1, "select($c, $b, $a != 0)",  FOLD(a != 0 ? b : c), {nullptr, D(where(a, g, 0)), D(where(a, 0, g))}},

  {ToFloat,   "to_float",      Given, 1, "f32($a)",         FOLD(a)},
  {ToInt,     "to_int",        Given, 1, "i32($a)",         FOLD(to_int(a))},
  {Detach,    "stop_gradient", Same,  0, "$a",              FOLD(a)},
  {Hash,      "hash",          Given, 8, "fg_hash($a, $b)", FOLD(hash(a, b))},
  {UnitFloat, "unit_float",    Given, 2, "f32(u32($a) >> 8u) * 0x1p-24f", FOLD((bits_of(a) >> 8) * 0x1p-24)},
});
// clang-format on

#undef FOLD
#undef D

static_assert(std::ranges::is_sorted(table, {}, &ScalarInfo::op) && table.size() == scalar_op_count,
              "the table has one row for each op, in their order");

}  // namespace

const ScalarInfo& info(ScalarOp op) { return table.at(static_cast<size_t>(op)); }

double identity_of(ScalarOp op, DType dtype) {
  if (op == Add) return 0;
  const double extreme = (op == Min ? 1 : -1) * std::numeric_limits<double>::infinity();
  return dtype == DType::f32 ? extreme : to_int(extreme);
}

double representable(double value, DType dtype) {
  if (dtype == DType::f32) return static_cast<float>(value);
  if (dtype == DType::boolean) return value != 0 ? 1 : 0;
  return std::isfinite(value) ? static_cast<int32_t>(bits_of(std::fmod(value, 0x1p32))) : 0;
}

uint32_t element_bits(double value, DType dtype) {
  return dtype == DType::f32 ? std::bit_cast<uint32_t>(static_cast<float>(value)) : bits_of(value);
}

int32_t dropout_threshold(double rate) {
  return static_cast<int32_t>(to_int(rate * 0x1p32 - 0x1p31));
}

}  // namespace fg
