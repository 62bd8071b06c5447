// Reductions, and the normalisations that are made of them.
#include "graph/primitives.h"

namespace fg {
namespace {

/// Ascending positions; all of them if `axes` is empty.
Axes checked_axes(std::string_view op, const Tensor& x, const Axes& axes) {
  Axes given;
  for (const int64_t axis : axes) {
    const int position = checked_axis(op, x, axis);
    if (given.contains(position))
      fail(op, "the axes {} name one axis of {} twice", axes, x.shape());
    given.push_back(position);
  }
  Axes sorted;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axes.rank() == 0 || given.contains(axis)) sorted.push_back(axis);
  }
  return sorted;
}

Tensor reduce_axes(std::string_view name, ScalarOp op, const Tensor& x, const Axes& axes,
                   bool keep_dims) {
  const Axes reduced = checked_axes(name, x, axes);
  Shape kept;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!reduced.contains(axis)) {
      kept.push_back(x.size(axis));
    } else if (x.size(axis) == 0 && op != ScalarOp::Add) {
      fail(name, "axis {} of {} is empty", axis, x.shape());
    }
  }
  const Tensor result = reduce(op, x, reduced);
  return keep_dims ? result : reshape(result, kept);
}

double terms_of(std::string_view op, const Tensor& x, const Axes& axes) {
  double terms = 1;
  for (const int64_t axis : checked_axes(op, x, axes))
    terms *= static_cast<double>(x.shape()[axis]);
  return terms;
}

Tensor first_extreme(std::string_view name, ScalarOp op, const Tensor& x, int axis,
                     bool keep_dims) {
  axis = checked_axis(name, x, axis);
  const Tensor extreme = reduce_axes(name, op, x, axis, true);
  return min(where((x == extreme) | is_nan(x), positions_along(x, axis), x.size(axis)), axis,
             keep_dims);
}

Tensor as_number(const Tensor& x) { return cast(x, std::max(x.dtype(), DType::i32)); }

/// x minus its largest element along `axis`, which keeps exp(x) in range.
Tensor shifted(std::string_view op, const Tensor& x, int axis) {
  return x - stop_gradient(reduce(ScalarOp::Max, x, checked_axis(op, x, axis)));
}

}  // namespace

Tensor reduce(ScalarOp op, const Tensor& x, const Axes& axes) {
  if (axes.rank() == 0) return x;
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape[axis] = 1;
  return emit({.op = Op::Reduce, .dtype = x.dtype(), .shape = shape, .scalar = op, .axes = axes},
              {x});
}

Tensor sum(const Operand& x, const Axes& axes, bool keep_dims) {
  return reduce_axes("sum", ScalarOp::Add, as_number(x), axes, keep_dims);
}

Tensor mean(const Operand& x, const Axes& axes, bool keep_dims) {
  const double terms = terms_of("mean", x, axes);
  return sum(cast(x, DType::f32), axes, keep_dims) / terms;
}

Tensor max(const Operand& x, const Axes& axes, bool keep_dims) {
  return reduce_axes("max", ScalarOp::Max, x, axes, keep_dims);
}

Tensor min(const Operand& x, const Axes& axes, bool keep_dims) {
  return reduce_axes("min", ScalarOp::Min, x, axes, keep_dims);
}

Tensor variance(const Operand& x, const Axes& axes, bool keep_dims, double correction) {
  const double divisor = std::max(terms_of("variance", x, axes) - correction, 0.0);
  return sum(square(x - mean(x, axes, true)), axes, keep_dims) / divisor;
}

Tensor argmax(const Operand& x, int axis, bool keep_dims) {
  return first_extreme("argmax", ScalarOp::Max, x, axis, keep_dims);
}

Tensor argmin(const Operand& x, int axis, bool keep_dims) {
  return first_extreme("argmin", ScalarOp::Min, x, axis, keep_dims);
}

Tensor cumsum(const Operand& x, int axis) {
  const Tensor terms = as_number(x);
  return emit({.op = Op::Scan,
               .dtype = terms.dtype(),
               .shape = x.shape(),
               .axis = checked_axis("cumsum", x, axis)},
              {terms});
}

Tensor sum_over_ranks(const Tensor& x) {
  return emit({.op = Op::AllReduce, .dtype = DType::f32, .shape = x.shape()}, {x});
}

Tensor mean_over_ranks(const Operand& x) {
  require_dtype("mean_over_ranks", "the operand", x, DType::f32);
  const Ranks& ranks = Trace::current().ranks;
  if (!ranks.is_joined || x.shape().elements() == 0) return x;
  return sum_over_ranks(x) * (1.0 / ranks.count);
}

Tensor softmax(const Operand& x, int axis) {
  const Tensor weights = exp(shifted("softmax", x, axis));
  return weights * (1 / sum(weights, axis, true));
}

Tensor log_softmax(const Operand& x, int axis) {
  const Tensor scores = shifted("log_softmax", x, axis);
  return scores - log(sum(exp(scores), axis, true));
}

Tensor layer_norm(const Operand& x, double epsilon) {
  require_rank("layer_norm", x, 1, "[..., width]");
  const Tensor centred = x - mean(x, -1, true);
  return centred * rsqrt(mean(square(centred), -1, true) + epsilon);
}

Tensor rms_norm(const Operand& x, double epsilon) {
  require_rank("rms_norm", x, 1, "[..., width]");
  return x * rsqrt(mean(square(x), -1, true) + epsilon);
}

}  // namespace fg
