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

void check_attention(const Tensor& q, const Tensor& k, const Tensor& v, double dropout) {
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
  if (!(dropout >= 0 && dropout < 1))
    fail("attention", "dropout must be in [0, 1), not {}", dropout);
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
  check_attention(q, k, v, options.dropout);
  if (!(options.scale >= 0)) fail("attention", "the scale cannot be {}", options.scale);
  const Shape scores = q.shape().with(3, k.size(2));

  const Tensor mask = options.mask.defined() ? options.mask : Operand(true);
  require_dtype("attention", "the mask", mask, DType::boolean);
  if (broadcast_shapes(mask.shape(), scores) != scores) {
    fail("attention", "the mask {} does not broadcast to the scores {}", mask.shape(), scores);
  }
  const Tensor length = options.length.defined() ? options.length : Operand(k.size(2));
  require_dtype("attention", "the length", length, DType::i32);
  if (length.rank() != 0) fail("attention", "the length must be a scalar, not {}", length.shape());
  if (options.length.defined()) require_in_range("attention", "length", length, k.size(2) + 1);
  if (scores.elements() == 0 || q.size(3) == 0) return zeros(q.shape());

  const double scale = options.scale != 0 ? options.scale : 1 / std::sqrt(q.size(3));
  const Tensor key = options.dropout > 0 ? random_key() : Operand(0);
  return results_of(emit({.op = Op::Attention,
                          .dtype = DType::f32,
                          .shape = q.shape(),
                          .attention = {options.causal, scale, options.dropout}},
                         {q, k, v, broadcast_to(mask, scores), length, key}))
      .front();
}

}  // namespace fg
