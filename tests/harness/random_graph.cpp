#include "harness/random_graph.h"

#include <cmath>

namespace fg::test {
namespace {

constexpr int64_t most_elements = 20000;

/// Every op is smooth and keeps values near 1, so that f32 and f64 stay comparable.
class GraphGrower {
 public:
  GraphGrower(uint64_t seed, const Tensors& inputs)
      : random_(seed, "graph"), inputs_(inputs), values_(inputs) {}

  Tensors grow() {
    for (int64_t left = 3 + below(14); left > 0; --left) {
      const Tensor next = step(recent());
      if (next.shape().elements() <= most_elements) values_.push_back(next);
    }
    Tensors outputs{values_.back(), any(), any()};
    if (below(4) == 0) return outputs;
    const Tensor loss = sum(sin(outputs[0])) + sum(square(outputs[1])) * 0.1;
    std::ranges::copy(grad(loss, inputs_), std::back_inserter(outputs));
    return outputs;
  }

 private:
  int64_t below(int64_t bound) { return random_.below(bound); }
  Tensor any() { return values_[below(std::ssize(values_))]; }
  Tensor recent() { return below(3) == 0 ? any() : values_.back(); }
  int axis_of(const Tensor& x) { return static_cast<int>(below(x.rank())); }

  /// Another value, cut or repeated into the shape.
  Tensor shaped(const Shape& shape) {
    Tensor x = any();
    for (int tries = 0; tries < 4 && x.shape() != shape; ++tries) x = any();
    if (x.shape() == shape) return x;
    const int64_t copies = shape.elements() / x.shape().elements() + 1;
    const Tensor row =
        reshape(broadcast_to(reshape(x, {1, -1}), {copies, x.shape().elements()}), {-1});
    return reshape(slice(row, 0, 0, shape.elements()), shape);
  }

  Tensor step(const Tensor& x) {
    if (x.rank() == 0) return x * any();
    switch (below(9)) {
      case 0:
      case 1:
        return unary(x);
      case 2:
      case 3:
        return binary(x);
      case 4:
        return reduction(x);
      case 5:
        return product(x);
      case 6:
        return joined(x);
      default:
        return view(x);
    }
  }

  Tensor unary(const Tensor& x) {
    switch (below(5)) {
      case 0:
        return tanh(x);
      case 1:
        return gelu(x);
      case 2:
        return x * 0.5 + 0.25;
      case 3:
        return dropout(x, 0.2);
      default:
        return sigmoid(x) - 0.5;
    }
  }

  Tensor binary(const Tensor& x) {
    const Tensor y = shaped(below(2) == 0 ? x.shape() : x.shape().with(axis_of(x), 1));
    switch (below(4)) {
      case 0:
        return x + y;
      case 1:
        return tanh(y) * x;
      case 2:
        return where(arange(x.size(-1)) < below(x.size(-1) + 1), x, y);
      default:
        return x / (square(y) + 1);
    }
  }

  Tensor reduction(const Tensor& x) {
    const int axis = axis_of(x);
    switch (below(6)) {
      case 0:
        return mean(x, axis, below(2) == 0);
      case 1:
        return x - mean(x, x.rank() > 2 ? Axes{0, 2} : Axes(), true);
      case 2:
        return softmax(x, axis);
      case 3:
        return layer_norm(x, 0.1);
      case 4:
        return cumsum(x, axis) / x.size(axis);
      default:
        return log_softmax(x, axis) * 0.25;
    }
  }

  Tensor product(const Tensor& x) {
    const int64_t cols = std::array{1, 4, 7, 16, 36}.at(below(5));
    const double scale = 1 / std::sqrt(x.size(-1));
    switch (x.rank() < 2 ? 0 : below(x.size(-2) > 150 ? 2 : 4)) {
      case 0:
        return matmul(x, shaped({x.size(-1), cols})) * scale;
      case 1:
        return tanh(matmul(x, swap_axes(shaped({cols, x.size(-1)}), 0, 1)) * scale);
      case 2:
        return tanh(matmul(x, swap_axes(x, -1, -2)) * (scale * scale));
      default: {
        const Tensor heads = reshape(x, {1, -1, x.size(-2), x.size(-1)});
        const Tensor keys = tanh(shaped(heads.shape()));
        return merge_heads(attention(heads, keys, heads, {.causal = below(2) == 0}));
      }
    }
  }

  Tensor joined(const Tensor& x) {
    const int axis = axis_of(x);
    const int64_t extra = 1 + below(4);
    switch (below(3)) {
      case 0:
        return concat({x, shaped(x.shape().with(axis, extra))}, axis);
      case 1:
        return pad(x, axis, below(3), extra);
      default: {
        const int64_t picks = 3 * extra;
        return embedding(x, cast(uniform({picks}) * x.size(0), DType::i32));
      }
    }
  }

  Tensor view(const Tensor& x) {
    const int axis = axis_of(x);
    const int64_t size = x.size(axis);
    switch (below(7)) {
      case 5: {
        const int64_t window = std::min(size, 1 + below(4));
        return x.rank() < 4 ? windows(x, axis, window, 1 + below(3)) : x;
      }
      case 0:
      case 6:
        return swap_axes(x, axis, axis_of(x));
      case 1: {
        const int64_t start = below(size) / 2;
        return slice(x, axis, start, size, 1 + below(2));
      }
      case 2:
        return flip(x, axis);
      case 3:
        return x.rank() < 4
                   ? broadcast_to(unsqueeze(x, axis), unsqueeze(x, axis).shape().with(axis, 3))
                   : x;
      default: {
        int64_t part = 2 + below(7);
        while (x.shape().elements() % part != 0) --part;
        return reshape(x, below(2) == 0 ? Shape{part, -1} : Shape{-1, part});
      }
    }
  }

  Random random_;
  Tensors inputs_, values_;
};

std::vector<InputSpec> random_specs(uint64_t seed) {
  constexpr std::array sizes = {1, 2, 3, 4, 6, 8, 12, 17, 32, 129};
  Random random(seed, "shapes");
  Shape shape;
  for (int64_t left = 1 + random.below(3); left > 0; --left)
    shape.push_back(sizes.at(random.below(sizes.size())));
  if (shape.elements() > most_elements) shape[0] = 1;
  return {{shape, DType::f32, -1, 1},
          {shape, DType::f32, -1, 1},
          {{shape[-1], sizes.at(random.below(sizes.size()))}, DType::f32, -1, 1}};
}

}  // namespace

RandomGraph::RandomGraph(uint64_t seed)
    : inputs(random_arrays(random_specs(seed), seed)),
      body([seed](const Tensors& arguments) { return GraphGrower(seed, arguments).grow(); }) {}

}  // namespace fg::test
