#include "harness/oracle.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "graph/storage.h"
#include "graph/trace.h"

namespace fg::test {
namespace {

using Operands = std::vector<const Exact*>;

Shape coordinates_of(int64_t position, const Shape& shape) {
  Shape at = shape;
  for (int axis = shape.rank() - 1; axis >= 0; position /= shape[axis--])
    at[axis] = position % shape[axis];
  return at;
}

/// An axis of size 1 stands for any coordinate.
int64_t position_of(const Shape& at, const Shape& shape) {
  int64_t position = 0;
  for (int axis = 0; axis < shape.rank(); ++axis)
    position = position * shape[axis] + (shape[axis] == 1 ? 0 : at[axis]);
  return position;
}

double element(const Exact& x, const Shape& at) { return x.values.at(position_of(at, x.shape)); }
double& element(Exact& x, const Shape& at) { return x.values.at(position_of(at, x.shape)); }

void for_each_point(const Shape& shape, const auto& visit) {
  for (int64_t position = 0, size = shape.elements(); position < size; ++position)
    visit(coordinates_of(position, shape));
}

Exact tabulate(const Shape& shape, const auto& value_at) {
  Exact result(shape);
  size_t position = 0;
  for_each_point(shape, [&](const Shape& at) { result.values[position++] = value_at(at); });
  return result;
}

uint32_t word(double integer) { return static_cast<uint32_t>(static_cast<int64_t>(integer)); }

int32_t hash_of(double key, double index) {
  uint32_t x = word(index) + word(key);
  for (const uint32_t then : {word(key), 0U}) {
    x = (x ^ x >> 16U) * 0x7feb352dU;
    x = (x ^ x >> 15U) * 0x846ca68bU;
    x = x ^ x >> 16U ^ then;
  }
  return static_cast<int32_t>(x);
}

double scalar(ScalarOp op, double a, double b, double c) {
  using enum ScalarOp;
  // clang-format off
  switch (op) {
    case Neg: return -a;
    case Abs: return std::fabs(a);
    case Floor: return std::floor(a);
    case Relu: return a < 0 ? 0 : a;
    case Sqrt: return std::sqrt(a);
    case Rsqrt: return std::pow(a, -0.5);
    case Exp: return std::exp(a);
    case Log: return std::log(a);
    case Sin: return std::sin(a);
    case Cos: return std::cos(a);
    case Erf: return std::erf(a);
    case Tanh: return std::tanh(a);
    case Sigmoid: return 1 / (1 + std::exp(-a));
    case Softplus: return a > 40 ? a : std::log1p(std::exp(a));
    case Gelu: return a * (1 + std::erf(a / std::numbers::sqrt2)) / 2;
    case GeluSlope: return (1 + std::erf(a / std::numbers::sqrt2)) / 2 + a * std::exp(-a * a / 2) / std::sqrt(2 * std::numbers::pi);
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case Div: return a / b;
    case Min: return std::isunordered(a, b) ? NAN : std::min(a, b);
    case Max: return std::isunordered(a, b) ? NAN : std::max(a, b);
    case Pow: return std::pow(a, b);
    case Less: return a < b ? 1 : 0;
    case LessEqual: return a <= b ? 1 : 0;
    case Equal: return a == b ? 1 : 0;
    case NotEqual: return a != b ? 1 : 0;
    case Select: return a != 0 ? b : c;
    case ToFloat: case Detach: return a;
    case ToInt: return std::trunc(a);
    case Hash: return hash_of(a, b);
    case UnitFloat: return std::floor(word(a) / 256.0) / (1 << 24);
  }
  // clang-format on
  return NAN;
}

Exact reduced(const Node& node, const Exact& x) {
  const double start = node.scalar == ScalarOp::Add   ? 0
                       : node.scalar == ScalarOp::Min ? INFINITY
                                                      : -INFINITY;
  Exact result = tabulate(node.shape, [&](const Shape&) { return start; });
  for_each_point(x.shape, [&](const Shape& at) {
    element(result, at) = scalar(node.scalar, element(result, at), element(x, at), 0);
  });
  return result;
}

Exact product(const Shape& shape, const Exact& a, const Exact& b) {
  const auto [m, k, n] = std::array{shape[-2], a.shape[-1], shape[-1]};
  Exact result(shape);
  for (int64_t i = 0; i < std::ssize(result.values); ++i) {
    for (int64_t term = 0; term < k; ++term)
      result.values[i] += a.values[i / n * k + term] * b.values[(i / n / m * k + term) * n + i % n];
  }
  return result;
}

/// Both directions, one query at a time, from the definition and the chain rule.
std::vector<Exact> attend(const Node& node, const Operands& in) {
  using enum AttentionInput::Position;
  const Exact& q = *in[Query];
  const Exact& k = *in[Key];
  const Exact& v = *in[Value];
  const auto [causal, scale, dropout, first_pair] = node.attention;
  const auto [keys, size] = std::array{k.shape[2], k.shape[3]};
  Exact output(q.shape);
  std::vector<Exact> grads{Exact(q.shape), Exact(k.shape), Exact(v.shape)};

  for_each_point(q.shape.range(0, 3), [&](const Shape& at) {
    const int64_t row = position_of(at, q.shape.range(0, 3));
    const auto length = static_cast<int64_t>(in[Length]->values[at[0]]);
    const int64_t first_key = (at[0] * k.shape[1] + at[1] / (q.shape[1] / k.shape[1])) * keys;
    const auto dot = [&](const Exact& a, const Exact& b, int64_t key) {
      return std::inner_product(&a.values[row * size], &a.values[row * size] + size,
                                &b.values[(first_key + key) * size], 0.0);
    };
    std::map<int64_t, double> weights;
    double largest = -HUGE_VAL;
    for (int64_t key = 0; key < length; ++key) {
      if (in[Mask]->values[row * keys + key] == 0 || (causal && length - key < q.shape[2] - at[2]))
        continue;
      largest = std::max(largest, weights[key] = dot(q, k, key) * scale);
    }
    double total = 0;
    for (auto& [key, weight] : weights) total += weight = std::exp(weight - largest);
    const auto kept = [&](int64_t key) {
      const double draw =
          hash_of(in[DropoutKey]->values[0], static_cast<double>(first_pair + row * keys + key)) *
              0x1p-32 +
          0.5;
      return draw < dropout ? 0 : 1 / (1 - dropout);
    };
    for (auto& [key, weight] : weights) {
      weight /= total;
      for (int64_t i = 0; i < size; ++i)
        output.values[row * size + i] +=
            weight * kept(key) * v.values[(first_key + key) * size + i];
    }
    if (node.op == Op::Attention) return;

    const Exact& g = *in[OutputGrad];
    double mean_slope = 0;
    for (const auto& [key, weight] : weights) mean_slope += weight * kept(key) * dot(g, v, key);
    for (const auto& [key, weight] : weights) {
      const double slope = weight * (kept(key) * dot(g, v, key) - mean_slope) * scale;
      for (int64_t i = 0; i < size; ++i) {
        const auto [own, other] = std::array{row * size + i, (first_key + key) * size + i};
        grads[0].values[own] += slope * k.values[other];
        grads[1].values[other] += slope * q.values[own];
        grads[2].values[other] += weight * kept(key) * g.values[own];
      }
    }
  });
  return node.op == Op::Attention ? std::vector{output, Exact(q.shape.with(3, 1))} : grads;
}

Exact evaluate(const Node& node, const Operands& in) {
  const auto row_named = [&](const Shape& at, int64_t rows) {
    return at.with(1, std::clamp<int64_t>(static_cast<int64_t>(element(*in[1], at)), 0, rows - 1));
  };
  Exact result(node.shape);
  switch (node.op) {
    case Op::Constant:
      std::ranges::fill(result.values, node.value);
      return result;
    case Op::Iota:
      std::iota(result.values.begin(), result.values.end(), 0.0);
      return result;
    case Op::Map:
      for (size_t i = 0; i < result.values.size(); ++i) {
        result.values[i] = scalar(node.scalar, in[0]->values[i], in[1 % in.size()]->values[i],
                                  in.back()->values[i]);
      }
      return result;
    case Op::Reduce:
      return reduced(node, *in[0]);
    case Op::AllReduce:  // of one rank
      return *in[0];
    case Op::Scan:
      for_each_point(node.shape, [&](const Shape& at) {
        element(result, at) =
            element(*in[0], at) +
            (at[node.axis] > 0 ? element(result, at.with(node.axis, at[node.axis] - 1)) : 0);
      });
      return result;
    case Op::TopK:
      for (int64_t row = 0, length = in[0]->shape[-1]; row * length < std::ssize(in[0]->values);
           ++row) {
        std::vector<int64_t> order(length);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(),
                                 [&](int64_t i) { return in[0]->values[row * length + i]; });
        std::copy_n(order.begin(), node.shape[-1], &result.values[row * node.shape[-1]]);
      }
      return result;
    case Op::Reshape:
      result.values = in[0]->values;
      return result;
    case Op::Permute:
      return tabulate(node.shape, [&](const Shape& at) {
        Shape source = at;
        for (int axis = 0; axis < at.rank(); ++axis) source[node.axes[axis]] = at[axis];
        return element(*in[0], source);
      });
    case Op::Slice:
      return tabulate(node.shape, [&](const Shape& at) {
        return element(*in[0], at.with(node.axis, node.index + at[node.axis] * node.step));
      });
    case Op::Windows:
      return tabulate(node.shape, [&](const Shape& at) {
        const Shape source =
            at.range(0, node.axis).join({at[node.axis] * node.step + at[node.axis + 1]});
        return element(*in[0], source.join(at.range(node.axis + 2, at.rank())));
      });
    case Op::Broadcast:
      return tabulate(node.shape, [&](const Shape& at) { return element(*in[0], at); });
    case Op::Concat:
      return tabulate(node.shape, [&](Shape at) {
        size_t part = 0;
        while (at[node.axis] >= in[part]->shape[node.axis])
          at[node.axis] -= in[part++]->shape[node.axis];
        return element(*in[part], at);
      });
    case Op::Matmul:
      return product(node.shape, *in[0], *in[1]);
    case Op::Gather:
      return tabulate(node.shape, [&](const Shape& at) {
        return element(*in[0], row_named(at, in[0]->shape[1]));
      });
    case Op::Scatter:
      for_each_point(in[0]->shape, [&](const Shape& at) {
        element(result, row_named(at, node.shape[1])) += element(*in[0], at);
      });
      return result;
    case Op::Bag:
    case Op::Unbag:
      for_each_point(in[1]->shape.join({node.shape[1]}), [&](const Shape& at) {
        const Shape in_table{static_cast<int64_t>(element(*in[1], at.range(0, 2))), at[2]};
        const Shape in_bags{at[0], at[2]};
        element(result, node.op == Op::Bag ? in_bags : in_table) +=
            element(*in[2], at.range(0, 2)) *
            element(*in[0], node.op == Op::Bag ? in_table : in_bags);
      });
      return result;
    case Op::UpdateSlice:
      result = *in[0];
      for_each_point(in[1]->shape, [&](const Shape& at) {
        const auto start = static_cast<int64_t>(element(*in[2], at));
        element(result, at.with(node.axis, start + at[node.axis])) = element(*in[1], at);
      });
      return result;
    default:
      throw std::logic_error("the oracle does not know this op");
  }
}

}  // namespace

Exact::Exact(const Array& array) : shape(array.shape()) {
  if (array.dtype() == DType::f32) {
    values.assign(array.floats().begin(), array.floats().end());
  } else {
    values.assign(array.ints().begin(), array.ints().end());
  }
}

std::vector<Exact> to_exact(const std::vector<Array>& arrays) {
  return {arrays.begin(), arrays.end()};
}

Oracle::Oracle(const Body& body, const std::vector<Array>& inputs) {
  const TraceScope trace;
  trace->random.emplace(0).seed.set(Array({}, {oracle_seed}));
  Tensors arguments;
  for (const Array& input : inputs) arguments.push_back(trace->input(input.shape(), input.dtype()));
  for (const Tensor& output : body(arguments)) trace->graph.outputs.push_back(trace->id(output));
  graph_ = trace->graph;
  for (const Node& node : graph_.nodes) {
    if (node.op != Op::State) continue;
    const StateRef& state = graph_.states[node.index];
    Array value(node.shape, node.dtype);
    std::ranges::copy(trace->blocks[state.block]->read(state.offset, value.size())->bytes(),
                      value.bytes().begin());
    states_.emplace(node.index, value);
  }
}

std::vector<Exact> Oracle::operator()(const std::vector<Exact>& inputs) const {
  std::vector<std::vector<Exact>> results;  // of each node
  for (const Node& node : graph_.nodes) {
    Operands operands;
    for (const NodeId input : node.inputs) operands.push_back(results[input].data());
    if (node.op == Op::Input || node.op == Op::State) {
      results.push_back({node.op == Op::Input ? inputs.at(node.index) : states_.at(node.index)});
    } else if (node.op == Op::Attention || node.op == Op::AttentionGrad) {
      results.push_back(attend(node, operands));
    } else {
      results.push_back({node.op == Op::Result ? results[node.inputs[0]].at(node.index)
                                               : evaluate(node, operands)});
    }
  }
  std::vector<Exact> outputs;
  outputs.reserve(graph_.outputs.size());
  for (const NodeId output : graph_.outputs) outputs.push_back(results[output].front());
  return outputs;
}

}  // namespace fg::test
