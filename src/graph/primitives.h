// Builders of primitive nodes and the checks on operands, for ops, autodiff and compiler passes.
#pragma once

#include "fusegrad/ops.h"
#include "graph/trace.h"

namespace fg {

/// `axis` as a position from the front. Throws if `x` has no such axis.
int checked_axis(std::string_view op, const Tensor& x, int64_t axis);
void require_dtype(std::string_view op, std::string_view role, const Tensor& x, DType dtype);
void require_rank(std::string_view op, const Tensor& x, int least, std::string_view expected);
/// The shape that both broadcast to, or nothing.
std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);
/// Has `ids` checked against [0, bound) whenever the function runs.
void require_in_range(std::string_view op, std::string_view role, const Tensor& ids, int64_t bound,
                      std::optional<int32_t> ignored = {});

/// A scalar primitive on operands that have the right types already. Broadcasts them.
Tensor map(ScalarOp op, DType result, std::vector<Tensor> operands);
/// Keeps the reduced axes, which are ascending positions. With none, returns `x`.
Tensor reduce(ScalarOp op, const Tensor& x, const Axes& axes);
/// The i32 tensor whose elements are their own row-major positions.
Tensor iota(const Shape& shape);
/// 0, 1, 2 ... along `axis`, shaped to broadcast against `x`.
Tensor positions_along(const Tensor& x, int axis);
Tensor is_nan(const Tensor& x);
/// The order that undoes a permute.
Axes inverse_of(const Axes& order);
/// `size` elements along `axis`, at start, start + step ...
Tensor strided_slice(const Tensor& x, int axis, int64_t start, int64_t size, int64_t step = 1);
Tensor gather(const Tensor& table, const Tensor& ids);
/// [rows, c] and [n, k] give [n, k, c]. The ids are clamped, and not checked.
Tensor gather_rows(const Tensor& table, const Tensor& ids);
/// [..., n] and the ids [..., picks] give [..., picks]. The ids are clamped, and not checked.
Tensor pick_in_rows(const Tensor& x, const Tensor& ids);
Tensor scatter(const Tensor& updates, const Tensor& ids, int64_t rows);
/// `values` is a scalar, or has one for each first index of `shape`. Gives [shape[0], 1, 1 ...].
Tensor for_each_first(std::string_view op, std::string_view role, const Tensor& values,
                      const Shape& shape);
/// `size` elements along `axis`, from a start as `for_each_first` gives it. Positions are clamped.
Tensor gather_along(const Tensor& x, int axis, const Tensor& start, int64_t size);
/// A Result node for each result of `node`.
std::vector<Tensor> results_of(const Tensor& node);
Tensor sum_over_ranks(const Tensor& x);
/// Where this rank's draws start among those of the whole batch, so that ranks draw what one
/// process would for all their rows.
int32_t first_draw(const Shape& shape);
/// An i32 scalar that differs for each place that asks and for each call of the function.
Tensor random_key();

}  // namespace fg
