// Sources and elementwise ops.
#include <cmath>
#include <numbers>

#include "graph/primitives.h"

namespace fg {
namespace {

/// A scalar primitive, with types brought in line by its rule.
Tensor apply(ScalarOp op, std::vector<Tensor> operands) {
  const Typing typing = info(op).typing;
  DType common = typing == Typing::Float    ? DType::f32
                 : typing == Typing::Number ? DType::i32
                                            : DType::boolean;
  for (const Tensor& operand : operands) common = std::max(common, operand.dtype());
  for (Tensor& operand : operands) operand = cast(operand, common);
  return map(op, typing == Typing::Compare ? DType::boolean : common, std::move(operands));
}

Tensor logical(std::string_view name, ScalarOp op, const Tensor& a, const Tensor& b) {
  require_dtype(name, "an operand", a, DType::boolean);
  require_dtype(name, "an operand", b, DType::boolean);
  return apply(op, {a, b});
}

}  // namespace

Tensor map(ScalarOp op, DType result, std::vector<Tensor> operands) {
  Shape shape = operands.front().shape();
  for (const Tensor& operand : operands) {
    const std::optional<Shape> joint = broadcast_shapes(shape, operand.shape());
    if (!joint) {
      fail(info(op).name,
           "{} and {} do not broadcast: counted from the end, sizes must be equal or 1", shape,
           operand.shape());
    }
    shape = *joint;
  }
  for (Tensor& operand : operands) operand = broadcast_to(operand, shape);
  return emit({.op = Op::Map, .dtype = result, .shape = shape, .scalar = op}, operands);
}

Tensor full(const Shape& shape, double value, DType dtype, CallSite site) {
  note_call_site(site);
  // Floats stay as exact as they were given until they are compiled.
  if (dtype != DType::f32) value = representable(value, dtype);
  return emit({.op = Op::Constant, .dtype = dtype, .shape = shape, .value = value});
}

Tensor zeros(const Shape& shape, DType dtype, CallSite site) { return full(shape, 0, dtype, site); }

Tensor iota(const Shape& shape) {
  return emit({.op = Op::Iota, .dtype = DType::i32, .shape = shape});
}

Tensor positions_along(const Tensor& x, int axis) {
  Shape shape{x.size(axis)};
  while (shape.rank() < x.rank() - axis) shape.push_back(1);
  return iota(shape);
}

Tensor is_nan(const Tensor& x) { return apply(ScalarOp::NotEqual, {x, x}); }

Tensor arange(int64_t count, CallSite site) {
  note_call_site(site);
  return iota({count});
}

Tensor constant(Array values, CallSite site) {
  // Small tables that are equal become one, so that what is computed from them is shared too.
  auto& known = Trace::current().small_constants;
  const auto same = std::ranges::find_if(known, [&](const auto& entry) {
    return entry.first.shape() == values.shape() && entry.first.dtype() == values.dtype() &&
           std::ranges::equal(entry.first.bytes(), values.bytes());
  });
  if (same != known.end()) return Operand(same->second, site);
  if (values.size() > 1024) return Operand(Variable(std::move(values), "constant"), site);
  return Operand(known.emplace_back(values, Variable(values, "constant")).second, site);
}

Tensor cast(const Operand& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (dtype == DType::boolean) return x != 0;
  return map(dtype == DType::f32 ? ScalarOp::ToFloat : ScalarOp::ToInt, dtype, {x});
}

Tensor where(const Operand& condition, const Operand& if_true, const Operand& if_false) {
  require_dtype("where", "the condition", condition, DType::boolean);
  const DType dtype = std::max(if_true.dtype(), if_false.dtype());
  return map(ScalarOp::Select, dtype, {condition, cast(if_true, dtype), cast(if_false, dtype)});
}

Tensor pow(const Operand& base, const Operand& exponent) {
  const Node& node = Trace::node(exponent);
  const double power = node.op == Op::Constant && exponent.rank() == 0 ? node.value : NAN;
  const Tensor x = cast(base, DType::f32);
  if (power == 2) return x * x;
  if (power == 3) return x * x * x;
  if (power == 0.5) return sqrt(x);
  return apply(ScalarOp::Pow, {x, exponent});
}

Tensor operator+(const Operand& a, const Operand& b) { return apply(ScalarOp::Add, {a, b}); }
Tensor operator-(const Operand& a, const Operand& b) { return apply(ScalarOp::Sub, {a, b}); }
Tensor operator*(const Operand& a, const Operand& b) { return apply(ScalarOp::Mul, {a, b}); }
Tensor operator/(const Operand& a, const Operand& b) { return apply(ScalarOp::Div, {a, b}); }
Tensor operator-(const Operand& x) { return apply(ScalarOp::Neg, {x}); }
Tensor operator<(const Operand& a, const Operand& b) { return apply(ScalarOp::Less, {a, b}); }
Tensor operator<=(const Operand& a, const Operand& b) { return apply(ScalarOp::LessEqual, {a, b}); }
Tensor operator>(const Operand& a, const Operand& b) { return b < a; }
Tensor operator>=(const Operand& a, const Operand& b) { return b <= a; }
Tensor operator==(const Operand& a, const Operand& b) { return apply(ScalarOp::Equal, {a, b}); }
Tensor operator!=(const Operand& a, const Operand& b) { return apply(ScalarOp::NotEqual, {a, b}); }
Tensor operator&(const Operand& a, const Operand& b) { return logical("and", ScalarOp::Min, a, b); }
Tensor operator|(const Operand& a, const Operand& b) { return logical("or", ScalarOp::Max, a, b); }
Tensor operator!(const Operand& x) { return logical("not", ScalarOp::Equal, x, Operand(false)); }

Tensor minimum(const Operand& a, const Operand& b) { return apply(ScalarOp::Min, {a, b}); }
Tensor maximum(const Operand& a, const Operand& b) { return apply(ScalarOp::Max, {a, b}); }

// Not by minimum and maximum, which would halve the gradient at the bounds.
Tensor clamp(const Operand& x, const Operand& low, const Operand& high) {
  const Tensor raised = where(x < low, low, x);
  return where(raised > high, high, raised);
}

Tensor stop_gradient(const Operand& x) { return apply(ScalarOp::Detach, {x}); }
Tensor abs(const Operand& x) { return apply(ScalarOp::Abs, {x}); }
Tensor floor(const Operand& x) { return apply(ScalarOp::Floor, {x}); }
Tensor square(const Operand& x) { return x * x; }
Tensor sqrt(const Operand& x) { return apply(ScalarOp::Sqrt, {x}); }
Tensor rsqrt(const Operand& x) { return apply(ScalarOp::Rsqrt, {x}); }
Tensor exp(const Operand& x) { return apply(ScalarOp::Exp, {x}); }
Tensor log(const Operand& x) { return apply(ScalarOp::Log, {x}); }
Tensor sin(const Operand& x) { return apply(ScalarOp::Sin, {x}); }
Tensor cos(const Operand& x) { return apply(ScalarOp::Cos, {x}); }
Tensor erf(const Operand& x) { return apply(ScalarOp::Erf, {x}); }
Tensor relu(const Operand& x) { return apply(ScalarOp::Relu, {x}); }
Tensor tanh(const Operand& x) { return apply(ScalarOp::Tanh, {x}); }
Tensor sigmoid(const Operand& x) { return apply(ScalarOp::Sigmoid, {x}); }
Tensor softplus(const Operand& x) { return apply(ScalarOp::Softplus, {x}); }
Tensor leaky_relu(const Operand& x, double slope) { return where(x > 0, x, x * slope); }
Tensor silu(const Operand& x) { return x * sigmoid(x); }

// (1 + tanh(u)) / 2 is sigmoid(2u).
Tensor gelu_tanh(const Operand& x) {
  constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * (x * x * (slope * 0.044715) + slope));
}

Tensor gelu(const Operand& x) { return apply(ScalarOp::Gelu, {x}); }

}  // namespace fg
