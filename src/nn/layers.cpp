#include "fusegrad/layers.h"

#include <cmath>

#include "graph/primitives.h"

namespace fg::nn {
namespace {

/// `init`, or else PyTorch's default for a layer with this weight.
Initializer or_default(const Initializer& init, const Shape& weight) {
  const double bound =
      1 / std::sqrt(std::max<int64_t>(weight.range(1, weight.rank()).elements(), 1));
  return init ? init : init::uniform(-bound, bound);
}

Parameter make_weight(Module* owner, const Shape& shape, const auto& options) {
  return {owner, "weight", shape, or_default(options.init, shape)};
}

std::optional<Parameter> make_bias(Module* owner, const Parameter& weight, const auto& options) {
  if (!options.bias) return std::nullopt;
  return Parameter(owner, "bias", {weight.shape()[0]},
                   or_default(options.init ? init::constant(0) : nullptr, weight.shape()));
}

Shape filter_shape(int64_t inputs, int64_t outputs, int64_t groups, const Shape& window) {
  if (groups < 1 || inputs % groups != 0 || outputs % groups != 0) {
    throw InputError(std::format("{} inputs and {} outputs do not divide into {} groups", inputs,
                                 outputs, groups));
  }
  return Shape{outputs, inputs / groups}.join(window);
}

void require_width(const Parameter& weight, const Tensor& x) {
  if (x.rank() > 0 && x.size(-1) == weight.shape()[-1]) return;
  fail(weight.name(), "it is {}, so the last size of the input must be {}, but the input is {}",
       weight.shape(), weight.shape()[-1], x.shape());
}

Tensor plus_bias(const Tensor& x, const std::optional<Parameter>& bias) {
  return bias ? x + *bias : x;
}

Tensor project(const Tensor& x, const Parameter& weight) {
  return matmul(x, swap_axes(weight, 0, 1));
}

}  // namespace

Linear::Linear(Module* parent, std::string name, int64_t inputs, int64_t outputs,
               const LinearOptions& options)
    : Module(parent, std::move(name)),
      weight(make_weight(this, {outputs, inputs}, options)),
      bias(make_bias(this, weight, options)),
      lora_scale(options.adapter.scale) {
  const int64_t rank = options.adapter.rank;
  if (rank == 0) return;
  lora_a.emplace(this, "lora_a", Shape{rank, inputs}, or_default({}, weight.shape()));
  lora_b.emplace(this, "lora_b", Shape{outputs, rank}, init::constant(0));
}

Tensor Linear::operator()(const Operand& x) const {
  require_width(weight, x);
  if (!lora_a || !lora_b) return plus_bias(project(x, weight), bias);
  const Tensor change = project(project(x, *lora_a) * lora_scale, *lora_b);
  return plus_bias(project(x, weight) + change, bias);
}

Embedding::Embedding(Module* parent, std::string name, int64_t rows, int64_t width,
                     Initializer init)
    : Module(parent, std::move(name)), weight(this, "weight", {rows, width}, std::move(init)) {}

Tensor Embedding::operator()(const Operand& ids) const { return embedding(weight, ids); }

Norm::Norm(Module* parent, std::string name, int64_t width, NormKind kind,
           const LayerNormOptions& options)
    : Module(parent, std::move(name)),
      weight(this, "weight", {width}, init::constant(1)),
      kind(kind),
      epsilon(options.epsilon) {
  if (options.bias && kind == NormKind::layer)
    bias.emplace(this, "bias", Shape{width}, init::constant(0));
}

Tensor Norm::operator()(const Operand& x) const {
  require_width(weight, x);
  return plus_bias((kind == NormKind::layer ? layer_norm : rms_norm)(x, epsilon) * weight, bias);
}

Conv1d::Conv1d(Module* parent, std::string name, int64_t inputs, int64_t outputs, int64_t window,
               const ConvOptions<int64_t>& options)
    : Module(parent, std::move(name)),
      weight(make_weight(this, filter_shape(inputs, outputs, options.groups, {window}), options)),
      bias(make_bias(this, weight, options)),
      options{options.stride, options.padding, options.groups} {}

Tensor Conv1d::operator()(const Operand& x) const {
  return swap_axes(plus_bias(swap_axes(conv1d(x, weight, options), 1, 2), bias), 1, 2);
}

Conv2d::Conv2d(Module* parent, std::string name, int64_t inputs, int64_t outputs,
               const Extent& window, const ConvOptions<Extent>& options)
    : Module(parent, std::move(name)),
      weight(make_weight(
          this, filter_shape(inputs, outputs, options.groups, {window.height, window.width}),
          options)),
      bias(make_bias(this, weight, options)),
      options{options.stride, options.padding, options.groups} {}

Tensor Conv2d::operator()(const Operand& x) const {
  return permute(plus_bias(permute(conv2d(x, weight, options), {0, 2, 3, 1}), bias), {0, 3, 1, 2});
}

Tensor Dropout::operator()(const Operand& x) const { return dropout(x, is_training() ? rate : 0); }

}  // namespace fg::nn
