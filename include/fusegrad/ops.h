// Operations on tensors. Names and meanings follow NumPy and PyTorch: operands broadcast, types
// promote (boolean < i32 < f32), and a negative axis counts from the end.
#pragma once

#include <limits>
#include <vector>

#include "fusegrad/array.h"
#include "fusegrad/tensor.h"

namespace fg {

// Sources

Tensor full(const Shape& shape, double value, DType dtype = DType::f32,
            CallSite site = CallSite::current());
Tensor zeros(const Shape& shape, DType dtype = DType::f32, CallSite site = CallSite::current());
/// The integers 0 to count - 1.
Tensor arange(int64_t count, CallSite site = CallSite::current());
/// Host data that is built into the function.
Tensor constant(Array values, CallSite site = CallSite::current());

// Elementwise

Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
/// True division: the result is f32.
Tensor operator/(const Operand& a, const Operand& b);
Tensor operator-(const Operand& x);
Tensor operator<(const Operand& a, const Operand& b);
Tensor operator<=(const Operand& a, const Operand& b);
Tensor operator>(const Operand& a, const Operand& b);
Tensor operator>=(const Operand& a, const Operand& b);
Tensor operator==(const Operand& a, const Operand& b);
Tensor operator!=(const Operand& a, const Operand& b);
Tensor operator&(const Operand& a, const Operand& b);
Tensor operator|(const Operand& a, const Operand& b);
Tensor operator!(const Operand& x);

Tensor minimum(const Operand& a, const Operand& b);
Tensor maximum(const Operand& a, const Operand& b);
Tensor clamp(const Operand& x, const Operand& low, const Operand& high);
Tensor where(const Operand& condition, const Operand& if_true, const Operand& if_false);
/// Floats become integers by dropping the fraction.
Tensor cast(const Operand& x, DType dtype);
/// The same value, with no gradient flowing back through it.
Tensor stop_gradient(const Operand& x);

Tensor abs(const Operand& x);
Tensor floor(const Operand& x);
Tensor square(const Operand& x);
Tensor sqrt(const Operand& x);
Tensor rsqrt(const Operand& x);
Tensor pow(const Operand& base, const Operand& exponent);
Tensor exp(const Operand& x);
Tensor log(const Operand& x);
Tensor sin(const Operand& x);
Tensor cos(const Operand& x);
Tensor erf(const Operand& x);

Tensor relu(const Operand& x);
Tensor tanh(const Operand& x);
Tensor sigmoid(const Operand& x);
Tensor softplus(const Operand& x);
/// The exact form, x * P(N(0, 1) < x).
Tensor gelu(const Operand& x);

// Reductions. With no axes, they reduce all.

Tensor sum(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
Tensor mean(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
Tensor max(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
Tensor min(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
/// The position of the first largest element.
Tensor argmax(const Operand& x, int axis, bool keep_dims = false);
Tensor cumsum(const Operand& x, int axis);

Tensor softmax(const Operand& x, int axis = -1);
Tensor log_softmax(const Operand& x, int axis = -1);
/// Gives the last axis mean 0 and variance 1.
Tensor layer_norm(const Operand& x, double epsilon = 1e-5);

// Views. They cost nothing: each folds into the indexing of a neighbouring kernel.

/// One size may be -1, for whatever is left.
Tensor reshape(const Operand& x, const Shape& shape);
Tensor unsqueeze(const Operand& x, int axis);
Tensor permute(const Operand& x, const Axes& order);
Tensor swap_axes(const Operand& x, int first, int second);
Tensor broadcast_to(const Operand& x, const Shape& shape);
/// Python's x[start:stop:step] on one axis, for a positive step.
Tensor slice(const Operand& x, int axis, int64_t start,
             int64_t stop = std::numeric_limits<int64_t>::max(), int64_t step = 1);
Tensor flip(const Operand& x, int axis);
/// Equal parts.
std::vector<Tensor> split(const Operand& x, int64_t parts, int axis);
Tensor concat(const std::vector<Tensor>& parts, int axis, CallSite site = CallSite::current());
Tensor pad(const Operand& x, int axis, int64_t before, int64_t after, double value = 0);
/// [..., time, heads * size] to [..., heads, time, size].
Tensor split_heads(const Operand& x, int64_t heads);
/// The inverse of `split_heads`.
Tensor merge_heads(const Operand& x);

// Indexing. An index outside its range is an error that names it.

/// table[ids]: [rows, ...] and [...ids] give [...ids, ...].
Tensor embedding(const Operand& table, const Operand& ids);
/// `x` with `update` written along `axis` from `start`, an integer known only at run time.
Tensor update_slice(const Operand& x, const Operand& update, int axis, const Operand& start);

// Products

/// [..., m, k] times [..., k, n]. Leading axes broadcast; a vector counts as one row or column.
Tensor matmul(const Operand& a, const Operand& b);

struct AttentionOptions {
  /// Each query sees the keys up to its own position. The last query stands at the last key.
  bool causal = false;
  /// Boolean, broadcast to [batch, heads, queries, keys]; true where a query may see a key.
  Tensor mask{};
  /// An i32 scalar: only this many keys count.
  Tensor length{};
  /// The factor on the scores; 0 means 1 / sqrt(head size).
  double scale = 0;
  /// The rate at which attention weights are dropped.
  double dropout = 0;
};

/// softmax(q k^T * scale) v, without ever storing the scores. `q` is [batch, heads, queries, size];
/// `k` and `v` are [batch, key heads, keys, size], where key heads divides heads. A query that sees
/// no key gives zeros.
Tensor attention(const Operand& q, const Operand& k, const Operand& v,
                 const AttentionOptions& options = {});

// Differentiation

/// The gradients of the scalar `y`, one for each of `inputs`. They are ordinary tensors, which can
/// be differentiated again.
std::vector<Tensor> grad(const Operand& y, const std::vector<Tensor>& inputs);

}  // namespace fg
