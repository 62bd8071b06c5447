// Operations on tensors. Names and meanings follow NumPy and PyTorch: operands broadcast, types
// promote (boolean < i32 < f32), and a negative axis counts from the end.
#pragma once

#include <functional>
#include <limits>
#include <optional>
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
Tensor leaky_relu(const Operand& x, double slope = 0.01);
Tensor tanh(const Operand& x);
Tensor sigmoid(const Operand& x);
/// x * sigmoid(x)
Tensor silu(const Operand& x);
Tensor softplus(const Operand& x);
/// The exact form, x * P(N(0, 1) < x).
Tensor gelu(const Operand& x);
/// GPT-2's approximation of it.
Tensor gelu_tanh(const Operand& x);

// Reductions. With no axes, they reduce all.

Tensor sum(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
Tensor mean(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
/// The sum of squares is divided by the count minus `correction`; as in PyTorch, that is 1 by
/// default.
Tensor variance(const Operand& x, const Axes& axes = {}, bool keep_dims = false,
                double correction = 1);
Tensor max(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
Tensor min(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
/// The position of the first largest element.
Tensor argmax(const Operand& x, int axis, bool keep_dims = false);
Tensor argmin(const Operand& x, int axis, bool keep_dims = false);
Tensor cumsum(const Operand& x, int axis);

struct TopK {
  Tensor values, indices;
};

/// The `k` largest along `axis`, the largest first. Among equals, the earlier comes first.
TopK top_k(const Operand& x, int64_t k, int axis = -1);

Tensor softmax(const Operand& x, int axis = -1);
Tensor log_softmax(const Operand& x, int axis = -1);
/// Gives the last axis mean 0 and variance 1.
Tensor layer_norm(const Operand& x, double epsilon = 1e-5);
/// Gives the last axis a mean square of 1.
Tensor rms_norm(const Operand& x, double epsilon = 1e-5);

// Views. They cost nothing: each folds into the indexing of a neighbouring kernel.

/// One size may be -1, for whatever is left.
Tensor reshape(const Operand& x, const Shape& shape);
Tensor unsqueeze(const Operand& x, int axis);
/// Drops an axis of size 1.
Tensor squeeze(const Operand& x, int axis);
/// Joins the axes from `first` on.
Tensor flatten(const Operand& x, int first = 0);
Tensor permute(const Operand& x, const Axes& order);
Tensor swap_axes(const Operand& x, int first, int second);
Tensor broadcast_to(const Operand& x, const Shape& shape);
/// Python's x[start:stop:step] on one axis, for a positive step.
Tensor slice(const Operand& x, int axis, int64_t start,
             int64_t stop = std::numeric_limits<int64_t>::max(), int64_t step = 1);
Tensor flip(const Operand& x, int axis);
/// A sliding window: `axis` becomes the two axes [windows, size].
Tensor windows(const Operand& x, int axis, int64_t size, int64_t step = 1);
/// Equal parts.
std::vector<Tensor> split(const Operand& x, int64_t parts, int axis);
std::vector<Tensor> split(const Operand& x, const std::vector<int64_t>& sizes, int axis);
/// Along a new axis.
Tensor stack(const std::vector<Tensor>& parts, int axis = 0, CallSite site = CallSite::current());
Tensor concat(const std::vector<Tensor>& parts, int axis, CallSite site = CallSite::current());
Tensor pad(const Operand& x, int axis, int64_t before, int64_t after, double value = 0);
/// [..., time, heads * size] to [..., heads, time, size].
Tensor split_heads(const Operand& x, int64_t heads);
/// The inverse of `split_heads`.
Tensor merge_heads(const Operand& x);

// Indexing. An index outside its range is an error that names it.

/// table[ids]: [rows, ...] and [...ids] give [...ids, ...].
Tensor embedding(const Operand& table, const Operand& ids);
/// The sum of weights * table[ids] over the last axis of the two, without storing the rows:
/// [rows, width] and [..., picks] give [..., width]. A weight of 0 is padding, and costs little.
Tensor embedding_bag(const Operand& table, const Operand& ids, const Operand& weights);
/// Picks along `axis`. On the other axes, `x` and `ids` broadcast.
Tensor take_along_axis(const Operand& x, const Operand& ids, int axis);
/// The f32 [...ids, classes].
Tensor one_hot(const Operand& ids, int64_t classes);
/// `x` with `update` written along `axis` from `start`, an integer known only at run time, or one
/// for each first index. Assigned to the variable that `x` is, it writes just the slice.
Tensor update_slice(const Operand& x, const Operand& update, int axis, const Operand& start);

// Products

/// [..., m, k] times [..., k, n]. Leading axes broadcast; a vector counts as one row or column.
Tensor matmul(const Operand& a, const Operand& b);

struct AttentionOptions {
  /// Each query sees the keys up to its own position. The last query stands at the last key.
  bool causal = false;
  /// Boolean, broadcast to [batch, heads, queries, keys]; true where a query may see a key.
  Tensor mask{};
  /// An i32 scalar or [batch]: only this many keys count.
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

/// The [batch, heads, queries, keys] that `attention` never stores, before any dropout.
Tensor attention_weights(const Operand& q, const Operand& k, const AttentionOptions& options = {});

struct RotaryOptions {
  double base = 10000;
  /// Pairs element i with i + size / 2, as Llama does, and not 2i with 2i + 1.
  bool halves = false;
  /// An i32 scalar or [batch]: the position of the first row.
  Tensor offset{};
};

/// Turns pair i of row t of [..., time, size] by the angle t * base^(-2i / size).
Tensor rotary(const Operand& x, const RotaryOptions& options = {});

// Images, as [batch, channels, height, width]

/// One number for both directions, or `{height, width}`.
struct Extent {
  Extent(int64_t both) : height(both), width(both) {}
  Extent(int64_t height, int64_t width) : height(height), width(width) {}

  int64_t height, width;
};

struct Conv2dOptions {
  Extent stride = 1;
  /// Zeros on each side.
  Extent padding = 0;
  int64_t groups = 1;
};

/// `weight` is [outputs, channels / groups, height, width].
Tensor conv2d(const Operand& x, const Operand& weight, const Conv2dOptions& options = {});

struct Conv1dOptions {
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t groups = 1;
};

/// [batch, channels, length], with a weight [outputs, channels / groups, window].
Tensor conv1d(const Operand& x, const Operand& weight, const Conv1dOptions& options = {});

struct PoolOptions {
  /// By default, the window.
  std::optional<Extent> stride{};
  Extent padding = 0;
};

Tensor max_pool2d(const Operand& x, const Extent& window, const PoolOptions& options = {});
/// Padding counts as zeros.
Tensor avg_pool2d(const Operand& x, const Extent& window, const PoolOptions& options = {});
Tensor upsample_nearest(const Operand& x, const Extent& factor);

// Differentiation

/// The gradients of the scalar `y`, one for each of `inputs`. They are ordinary tensors, which can
/// be differentiated again.
std::vector<Tensor> grad(const Operand& y, const std::vector<Tensor>& inputs);

/// From the inputs and the gradient of the result, to the gradients of the first inputs.
using GradientRule =
    std::function<std::vector<Tensor>(const std::vector<Tensor>& inputs, const Tensor& g)>;

/// The value of `y`, whose gradient goes to `inputs` by `rule`, and not through the ops that made
/// it.
Tensor with_gradient(const Operand& y, const std::vector<Tensor>& inputs, GradientRule rule);
/// The result of `part`. The backward pass computes it again and keeps nothing from inside it,
/// which trades time for memory.
Tensor recompute(const std::function<Tensor()>& part);

}  // namespace fg
