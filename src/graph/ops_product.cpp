// Matrix products and attention.
#include <cmath>

#include "graph/integers.h"
#include "graph/primitives.h"

namespace fg {
namespace {

Tensor matrix_product(const Tensor& a, const Tensor& b) {
  return emit({.op = Op::Matmul, .dtype = DType::f32, .shape = a.shape().with(-1, b.size(-1))},
              {a, b});
}

/// The options, with their defaults filled in.
struct CheckedAttention {
  Shape scores;
  Tensor mask, length;
  double scale;
};

CheckedAttention checked_attention(const Tensor& q, const Tensor& k, const Tensor& v,
                                   const AttentionOptions& options) {
  for (const Tensor& x : {q, k, v}) {
    require_dtype("attention", "q, k and v", x, DType::f32);
    if (x.rank() != 4)
      fail("attention", "expected [batch, heads, time, size], but got {}", x.shape());
  }
  if (k.shape() != v.shape())
    fail("attention", "keys {} and values {} differ", k.shape(), v.shape());
  if (q.size(0) != k.size(0) || q.size(3) != k.size(3)) {
    fail("attention", "queries {} and keys {} differ in batch or head size", q.shape(), k.shape());
  }
  if (k.size(1) == 0 || q.size(1) % k.size(1) != 0) {
    fail("attention", "the heads of the keys {} do not divide those of the queries {}", k.shape(),
         q.shape());
  }
  if (!(options.dropout >= 0 && options.dropout < 1))
    fail("attention", "dropout must be in [0, 1), not {}", options.dropout);
  if (!(options.scale >= 0 && options.scale <= 1e38))
    fail("attention", "the scale cannot be {}", options.scale);
  const Shape scores = q.shape().with(3, k.size(2));

  const Tensor mask = options.mask.defined() ? options.mask : Operand(true);
  require_dtype("attention", "the mask", mask, DType::boolean);
  if (broadcast_shapes(mask.shape(), scores) != scores) {
    fail("attention", "the mask {} does not broadcast to the scores {}", mask.shape(), scores);
  }
  const Tensor length = options.length.defined() ? options.length : Operand(k.size(2));
  require_dtype("attention", "the length", length, DType::i32);
  if (options.length.defined()) require_in_range("attention", "length", length, k.size(2) + 1);
  return {scores, mask, for_each_first("attention", "the length", length, scores),
          options.scale != 0 ? options.scale : 1 / std::sqrt(q.size(3))};
}

}  // namespace

Tensor matmul(const Operand& a, const Operand& b) {
  for (const Tensor& x : {Tensor(a), Tensor(b)}) {
    require_dtype("matmul", "an operand", x, DType::f32);
    require_rank("matmul", x, 1, "a vector or a matrix");
  }
  const int64_t inner = a.size(-1);
  const int64_t b_inner = b.size(b.rank() == 1 ? 0 : -2);
  if (inner != b_inner) {
    fail("matmul", "{} and {} differ in the inner size ({}, {})", a.shape(), b.shape(), inner,
         b_inner);
  }
  if (b.rank() <= 2) {
    // One tall matrix in place of a batch: the gradient of b is then a single product too.
    const Shape rows = a.shape().range(0, a.rank() - 1);
    const Shape columns = b.shape().range(1, b.rank());
    const Tensor product = matrix_product(reshape(a, {rows.elements(), inner}),
                                          reshape(b, {inner, columns.elements()}));
    return reshape(product, rows.join(columns));
  }
  const std::optional<Shape> batch =
      broadcast_shapes(a.shape().range(0, a.rank() - 2), b.shape().range(0, b.rank() - 2));
  if (!batch)
    fail("matmul", "the leading axes of {} and {} do not broadcast", a.shape(), b.shape());
  const Tensor product =
      matrix_product(broadcast_to(a, batch->join({a.rank() == 1 ? 1 : a.size(-2), inner})),
                     broadcast_to(b, batch->join({inner, b.size(-1)})));
  return a.rank() == 1 ? reshape(product, batch->join({b.size(-1)})) : product;
}

std::vector<Tensor> results_of(const Tensor& node) {
  std::vector<Tensor> results;
  for (const Shape& shape : result_shapes(Trace::current().graph, Trace::node(node))) {
    results.push_back(emit(
        {.op = Op::Result, .dtype = DType::f32, .shape = shape, .index = count(results)}, {node}));
  }
  return results;
}

Tensor attention(const Operand& q, const Operand& k, const Operand& v,
                 const AttentionOptions& options) {
  const auto [scores, mask, length, scale] = checked_attention(q, k, v, options);
  if (scores.elements() == 0 || q.size(3) == 0) return zeros(q.shape());

  const Tensor key = options.dropout > 0 ? random_key() : Operand(0);
  return results_of(
             emit({.op = Op::Attention,
                   .dtype = DType::f32,
                   .shape = q.shape(),
                   .attention = {options.causal, scale, options.dropout, first_draw(scores)}},
                  {q, k, v, broadcast_to(mask, scores), length, key}))
      .front();
}

Tensor attention_weights(const Operand& q, const Operand& k, const AttentionOptions& options) {
  const auto [shape, mask, length, scale] = checked_attention(q, k, k, options);
  if (shape.elements() == 0) return zeros(shape);
  const Tensor grouped = reshape(q, k.shape().with(2, shape[1] / k.size(1) * shape[2]));
  const Tensor scores = reshape(matmul(grouped, swap_axes(k, 2, 3)), shape) * scale;
  const Tensor keys_seen =
      options.causal ? length - (shape[2] - 1) + unsqueeze(arange(shape[2]), 1) : length;
  const Tensor visible = mask & (arange(shape[3]) < keys_seen);
  return where(visible, softmax(where(visible, scores, std::numeric_limits<float>::lowest())), 0);
}

// A pair (a, b) becomes (a, b) cos + (b, a) (-sin, sin), and the swap is only a view.
Tensor rotary(const Operand& x, const RotaryOptions& options) {
  require_rank("rotary", x, 2, "[..., time, size]");
  if (x.size(-1) % 2 != 0) fail("rotary", "the last size of {} must be even", x.shape());
  if (!(options.base > 0)) fail("rotary", "the base cannot be {}", options.base);
  const int64_t pairs = x.size(-1) / 2;
  Array frequencies({2 * pairs});  // signed, since the cosine does not mind
  for (int64_t i = 0; i < 2 * pairs; ++i) {
    const auto [pair, side] =
        options.halves ? std::pair(i % pairs, i / pairs) : std::pair(i / 2, i % 2);
    frequencies.floats()[i] = static_cast<float>(
        (side == 0 ? -1 : 1) *
        std::pow(options.base, -static_cast<double>(pair) / static_cast<double>(pairs)));
  }
  Tensor rows = unsqueeze(arange(x.size(-2)), 1);
  if (const Tensor& offset = options.offset; offset.defined()) {
    rows = rows + (offset.rank() == 0
                       ? offset
                       : for_each_first("rotary", "the offset", offset, x.shape().with(-2, 1)));
  }
  const Tensor angles = rows * constant(frequencies);
  const Tensor paired = reshape(
      x, x.shape().range(0, x.rank() - 1).join(options.halves ? Shape{2, pairs} : Shape{pairs, 2}));
  return x * cos(angles) + reshape(flip(paired, options.halves ? -2 : -1), x.shape()) * sin(angles);
}

}  // namespace fg
