// Ops that rearrange elements.
#include <utility>

#include "graph/integers.h"
#include "graph/primitives.h"

namespace fg {

Tensor reshape(const Operand& x, const Shape& shape) {
  const int64_t elements = x.shape().elements();
  Shape target = shape;
  const auto* open = std::ranges::find(shape, -1);
  if (open != shape.end()) target[open - shape.begin()] = 1;
  if (std::ranges::any_of(target, [](int64_t size) { return size < 0; })) {
    fail("reshape", "{} to {}: sizes cannot be negative, but for a single -1", x.shape(), shape);
  }
  if (open != shape.end() && target.elements() > 0) {
    target[open - shape.begin()] = elements / target.elements();
  }
  if (target.elements() != elements) {
    fail("reshape", "{} has {} elements, which do not fill {}", x.shape(), elements, shape);
  }
  if (target == x.shape()) return x;
  return emit({.op = Op::Reshape, .dtype = x.dtype(), .shape = target}, {x});
}

Tensor unsqueeze(const Operand& x, int axis) {
  const int position = axis < 0 ? axis + x.rank() + 1 : axis;
  if (position < 0 || position > x.rank()) fail("unsqueeze", "{} has no place {}", x.shape(), axis);
  const Shape shape = x.shape();
  return reshape(x, shape.range(0, position).join({1}).join(shape.range(position, x.rank())));
}

Tensor squeeze(const Operand& x, int axis) {
  axis = checked_axis("squeeze", x, axis);
  if (x.size(axis) != 1) fail("squeeze", "axis {} of {} does not have the size 1", axis, x.shape());
  return reshape(x, x.shape().range(0, axis).join(x.shape().range(axis + 1, x.rank())));
}

Tensor flatten(const Operand& x, int first) {
  first = x.rank() == 0 ? 0 : checked_axis("flatten", x, first);
  return reshape(x, x.shape().range(0, first).join({x.shape().range(first, x.rank()).elements()}));
}

Axes inverse_of(const Axes& order) {
  Axes inverse = order;
  for (int axis = 0; axis < order.rank(); ++axis) inverse[order[axis]] = axis;
  return inverse;
}

Tensor permute(const Operand& x, const Axes& order) {
  Axes axes;
  Shape shape;
  for (const int64_t axis : order) {
    const int position = checked_axis("permute", x, axis);
    if (axes.contains(position)) break;
    axes.push_back(position);
    shape.push_back(x.size(position));
  }
  if (axes.rank() != x.rank() || order.rank() != x.rank()) {
    fail("permute", "the order {} must name each axis of {} once", order, x.shape());
  }
  return emit({.op = Op::Permute, .dtype = x.dtype(), .shape = shape, .axes = axes}, {x});
}

Tensor swap_axes(const Operand& x, int first, int second) {
  Axes order;
  for (int axis = 0; axis < x.rank(); ++axis) order.push_back(axis);
  std::swap(order[checked_axis("swap_axes", x, first)],
            order[checked_axis("swap_axes", x, second)]);
  return permute(x, order);
}

Tensor broadcast_to(const Operand& x, const Shape& shape) {
  if (broadcast_shapes(x.shape(), shape) != shape) {
    fail("broadcast_to", "{} does not broadcast to {}", x.shape(), shape);
  }
  Shape aligned = x.shape();
  while (aligned.rank() < shape.rank()) aligned = Shape{1}.join(aligned);
  if (aligned == shape) return reshape(x, shape);
  return emit({.op = Op::Broadcast, .dtype = x.dtype(), .shape = shape}, {reshape(x, aligned)});
}

Tensor strided_slice(const Tensor& x, int axis, int64_t start, int64_t size, int64_t step) {
  return emit({.op = Op::Slice,
               .dtype = x.dtype(),
               .shape = x.shape().with(axis, size),
               .axis = axis,
               .index = start,
               .step = size > 1 ? step : 1},
              {x});
}

Tensor slice(const Operand& x, int axis, int64_t start, int64_t stop, int64_t step) {
  axis = checked_axis("slice", x, axis);
  if (step < 1) fail("slice", "the step must be positive, not {}; flip() reverses an axis", step);
  const int64_t length = x.size(axis);
  const auto bounded = [&](int64_t position) {
    return std::clamp<int64_t>(position < 0 ? position + length : position, 0, length);
  };
  const int64_t span = bounded(stop) - bounded(start);
  return strided_slice(x, axis, bounded(start), span > 0 ? (span - 1) / step + 1 : 0, step);
}

Tensor flip(const Operand& x, int axis) {
  axis = checked_axis("flip", x, axis);
  return strided_slice(x, axis, std::max<int64_t>(x.size(axis) - 1, 0), x.size(axis), -1);
}

std::vector<Tensor> split(const Operand& x, int64_t parts, int axis) {
  axis = checked_axis("split", x, axis);
  if (parts < 1 || x.size(axis) % parts != 0) {
    fail("split", "axis {} of {} does not divide into {} equal parts", axis, x.shape(), parts);
  }
  return split(x, std::vector(parts, x.size(axis) / parts), axis);
}

std::vector<Tensor> split(const Operand& x, const std::vector<int64_t>& sizes, int axis) {
  axis = checked_axis("split", x, axis);
  std::vector<Tensor> parts;
  parts.reserve(sizes.size());
  int64_t end = 0;
  for (const int64_t size : sizes)
    parts.push_back(strided_slice(x, axis, std::exchange(end, end + size), size));
  if (end != x.size(axis))
    fail("split", "the sizes add up to {}, but axis {} of {} has {}", end, axis, x.shape(),
         x.size(axis));
  return parts;
}

Tensor windows(const Operand& x, int axis, int64_t size, int64_t step) {
  axis = checked_axis("windows", x, axis);
  if (size < 1 || step < 1 || size > x.size(axis))
    fail("windows", "axis {} of {} has no windows of size {} and step {}", axis, x.shape(), size,
         step);
  const Shape shape = x.shape()
                          .range(0, axis)
                          .join({(x.size(axis) - size) / step + 1, size})
                          .join(x.shape().range(axis + 1, x.rank()));
  return emit({.op = Op::Windows, .dtype = x.dtype(), .shape = shape, .axis = axis, .step = step},
              {x});
}

Tensor stack(const std::vector<Tensor>& parts, int axis, CallSite site) {
  note_call_site(site);
  std::vector<Tensor> slabs;
  for (const Tensor& part : parts) {
    if (part.shape() != parts[0].shape())
      fail("stack", "{} and {} differ", parts[0].shape(), part.shape());
    slabs.push_back(unsqueeze(part, axis));
  }
  return concat(slabs, axis);
}

Tensor concat(const std::vector<Tensor>& parts, int axis, CallSite site) {
  note_call_site(site);
  if (parts.empty()) fail("concat", "there is nothing to join");
  axis = checked_axis("concat", parts.front(), axis);
  Shape shape = parts.front().shape().with(axis, 0);
  DType dtype = DType::boolean;
  for (const Tensor& part : parts) {
    if (part.rank() != shape.rank() || part.shape().with(axis, shape[axis]) != shape) {
      fail("concat", "{} and {} may differ only in axis {}", parts.front().shape(), part.shape(),
           axis);
    }
    shape[axis] += part.size(axis);
    dtype = std::max(dtype, part.dtype());
  }
  std::vector<Tensor> inputs = parts;
  for (Tensor& input : inputs) input = cast(input, dtype);
  return emit({.op = Op::Concat, .dtype = dtype, .shape = shape, .axis = axis}, inputs);
}

Tensor pad(const Operand& x, int axis, int64_t before, int64_t after, double value) {
  axis = checked_axis("pad", x, axis);
  if (before < 0 || after < 0) fail("pad", "widths cannot be negative ({}, {})", before, after);
  const auto border = [&](int64_t width) {
    return full(x.shape().with(axis, width), value, x.dtype());
  };
  return concat({border(before), x, border(after)}, axis);
}

Tensor split_heads(const Operand& x, int64_t heads) {
  require_rank("split_heads", x, 2, "[..., time, width]");
  if (heads < 1 || x.size(-1) % heads != 0) {
    fail("split_heads", "the width of {} does not divide into {} heads", x.shape(), heads);
  }
  return swap_axes(reshape(x, x.shape().with(-1, heads).join({x.size(-1) / heads})), -2, -3);
}

Tensor merge_heads(const Operand& x) {
  require_rank("merge_heads", x, 3, "[..., heads, time, size]");
  const Shape leading = x.shape().range(0, x.rank() - 3);
  return reshape(swap_axes(x, -2, -3), leading.join({x.size(-2), x.size(-3) * x.size(-1)}));
}

}  // namespace fg
