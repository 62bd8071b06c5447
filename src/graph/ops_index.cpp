// Ops whose addresses are data.
#include "graph/primitives.h"

namespace fg {

Tensor pick_in_rows(const Tensor& x, const Tensor& ids) {
  const int64_t rows = x.shape().with(-1, 1).elements();
  return reshape(gather(reshape(x, {rows, x.size(-1), 1}), reshape(ids, {rows, ids.size(-1)})),
                 ids.shape());
}

Tensor gather(const Tensor& table, const Tensor& ids) {
  return emit(
      {.op = Op::Gather, .dtype = table.dtype(), .shape = table.shape().with(1, ids.size(1))},
      {table, ids});
}

Tensor scatter(const Tensor& updates, const Tensor& ids, int64_t rows) {
  return emit({.op = Op::Scatter, .dtype = updates.dtype(), .shape = updates.shape().with(1, rows)},
              {updates, ids});
}

Tensor embedding(const Operand& table, const Operand& ids) {
  require_rank("embedding", table, 1, "a table [rows, ...]");
  require_dtype("embedding", "the ids", ids, DType::i32);
  require_in_range("embedding", "id", ids, table.size(0));
  const Shape row = table.shape().range(1, table.rank());
  const Tensor rows = gather(reshape(table, {1, table.size(0), row.elements()}),
                             reshape(ids, {1, ids.shape().elements()}));
  return reshape(rows, ids.shape().join(row));
}

Tensor gather_rows(const Tensor& table, const Tensor& ids) {
  return reshape(gather(unsqueeze(table, 0), reshape(ids, {1, ids.shape().elements()})),
                 ids.shape().join({table.size(1)}));
}

Tensor embedding_bag(const Operand& table, const Operand& ids, const Operand& weights) {
  require_dtype("embedding_bag", "the ids", ids, DType::i32);
  for (const Tensor& x : {Tensor(table), Tensor(weights)})
    require_dtype("embedding_bag", "the table and the weights", x, DType::f32);
  if (table.rank() != 2 || ids.rank() == 0 ||
      broadcast_shapes(ids.shape(), weights.shape()) != ids.shape()) {
    fail("embedding_bag",
         "expected a table [rows, width], ids [..., picks] and weights like those, but got {}, {} "
         "and {}",
         table.shape(), ids.shape(), weights.shape());
  }
  require_in_range("embedding_bag", "id", ids, table.size(0));
  const Shape result = ids.shape().with(-1, table.size(1));
  if (ids.shape().elements() == 0 || table.size(1) == 0) return zeros(result);
  const Shape picks{ids.shape().with(-1, 1).elements(), ids.size(-1)};
  return reshape(
      emit({.op = Op::Bag, .dtype = DType::f32, .shape = {picks[0], table.size(1)}},
           {table, reshape(ids, picks), reshape(broadcast_to(weights, ids.shape()), picks)}),
      result);
}

Tensor take_along_axis(const Operand& x, const Operand& ids, int axis) {
  axis = checked_axis("take_along_axis", x, axis);
  require_dtype("take_along_axis", "the ids", ids, DType::i32);
  const std::optional<Shape> others =
      ids.rank() == x.rank() ? broadcast_shapes(x.shape().with(axis, 1), ids.shape().with(axis, 1))
                             : std::nullopt;
  if (!others)
    fail("take_along_axis", "{} and the ids {} must broadcast on all axes but {}", x.shape(),
         ids.shape(), axis);
  require_in_range("take_along_axis", "id", ids, x.size(axis));
  const auto in_rows = [&](const Tensor& t) {
    return swap_axes(broadcast_to(t, others->with(axis, t.size(axis))), axis, -1);
  };
  return swap_axes(pick_in_rows(in_rows(x), in_rows(ids)), axis, -1);
}

Tensor one_hot(const Operand& ids, int64_t classes) {
  require_dtype("one_hot", "the ids", ids, DType::i32);
  require_in_range("one_hot", "class", ids, classes);
  return cast(unsqueeze(ids, -1) == arange(classes), DType::f32);
}

TopK top_k(const Operand& x, int64_t k, int axis) {
  axis = checked_axis("top_k", x, axis);
  if (k < 1 || k > x.size(axis))
    fail("top_k", "axis {} of {} has no {} largest", axis, x.shape(), k);
  const Tensor rows = swap_axes(x, axis, -1);
  const Tensor indices =
      emit({.op = Op::TopK, .dtype = DType::i32, .shape = rows.shape().with(-1, k)}, {rows});
  return {swap_axes(pick_in_rows(rows, indices), axis, -1), swap_axes(indices, axis, -1)};
}

Tensor for_each_first(std::string_view op, std::string_view role, const Tensor& values,
                      const Shape& shape) {
  if (values.rank() > 0 && values.shape() != Shape{shape[0]})
    fail(op, "{} must be a scalar or [{}], not {}", role, shape[0], values.shape());
  Shape column{shape[0]};
  while (column.rank() < shape.rank()) column.push_back(1);
  return values.rank() == 0 ? broadcast_to(values, column) : reshape(values, column);
}

Tensor gather_along(const Tensor& x, int axis, const Tensor& start, int64_t size) {
  const Shape shape = x.shape();
  const Shape picks = shape.range(0, axis).join({size});
  const int64_t outer = shape.range(0, axis).elements();
  const int64_t inner = shape.range(axis + 1, shape.rank()).elements();
  const Tensor ids = reshape(start, start.shape().range(0, axis + 1)) + arange(size);
  return reshape(gather(reshape(x, {outer, shape[axis], inner}),
                        reshape(broadcast_to(ids, picks), {outer, size})),
                 shape.with(axis, size));
}

Tensor update_slice(const Operand& x, const Operand& update, int axis, const Operand& start) {
  axis = checked_axis("update_slice", x, axis);
  require_dtype("update_slice", "the start", start, DType::i32);
  const Shape shape = x.shape();
  if (update.rank() != x.rank() || update.shape().with(axis, shape[axis]) != shape ||
      update.size(axis) > shape[axis] || (axis == 0 && start.rank() != 0)) {
    fail("update_slice", "{} does not fit into {} along axis {} from a start of shape {}",
         update.shape(), shape, axis, start.shape());
  }
  const Tensor starts = for_each_first("update_slice", "the start", start, shape.with(axis, 1));
  require_in_range("update_slice", "start", start, shape[axis] - update.size(axis) + 1);
  if (update.shape().elements() == 0) return x;
  const DType dtype = std::max(x.dtype(), update.dtype());
  return emit({.op = Op::UpdateSlice, .dtype = dtype, .shape = shape, .axis = axis},
              {cast(x, dtype), cast(update, dtype), starts});
}

}  // namespace fg
