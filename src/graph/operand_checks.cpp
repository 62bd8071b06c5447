#include "graph/primitives.h"

namespace fg {

int checked_axis(std::string_view op, const Tensor& x, int64_t axis) {
  if (axis < -x.rank() || axis >= x.rank()) fail(op, "{} has no axis {}", x.shape(), axis);
  return static_cast<int>(axis < 0 ? axis + x.rank() : axis);
}

void require_dtype(std::string_view op, std::string_view role, const Tensor& x, DType dtype) {
  if (x.dtype() != dtype) fail(op, "{} must be {}, not {} {}", role, dtype, x.dtype(), x.shape());
}

void require_rank(std::string_view op, const Tensor& x, int least, std::string_view expected) {
  if (x.rank() < least) fail(op, "expected {}, but got {}", expected, x.shape());
}

std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) return std::nullopt;
    result[axis] = a[axis] == 1 ? b[axis] : a[axis];
  }
  return result;
}

void require_in_range(std::string_view op, std::string_view role, const Tensor& ids, int64_t bound,
                      std::optional<int32_t> ignored) {
  if (ids.shape().elements() == 0) return;
  if (bound <= 0) fail(op, "there is nothing for an {} to refer to", role);
  Trace& trace = Trace::current();
  trace.checks.push_back(
      {trace.id(ids), bound, ignored, std::format("{}: {}", at_call_site(op), role)});
}

}  // namespace fg
