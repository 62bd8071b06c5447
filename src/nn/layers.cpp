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

Initializer either(const Initializer& special, const Initializer& general) {
  return special ? special : general;
}

}  // namespace

Linear::Linear(Module* parent, std::string name, int64_t inputs, int64_t outputs,
               const LinearOptions& options)
    : Module(parent, std::move(name)),
      weight(make_weight(this, {outputs, inputs}, options)),
      bias(make_bias(this, weight, options)) {}

Tensor Linear::operator()(const Operand& x) const {
  require_width(weight, x);
  return plus_bias(matmul(x, swap_axes(weight, 0, 1)), bias);
}

Embedding::Embedding(Module* parent, std::string name, int64_t rows, int64_t width,
                     Initializer init)
    : Module(parent, std::move(name)), weight(this, "weight", {rows, width}, std::move(init)) {}

Tensor Embedding::operator()(const Operand& ids) const { return embedding(weight, ids); }

LayerNorm::LayerNorm(Module* parent, std::string name, int64_t width,
                     const LayerNormOptions& options)
    : Module(parent, std::move(name)),
      weight(this, "weight", {width}, init::constant(1)),
      epsilon(options.epsilon) {
  if (options.bias) bias.emplace(this, "bias", Shape{width}, init::constant(0));
}

Tensor LayerNorm::operator()(const Operand& x) const {
  require_width(weight, x);
  return plus_bias(layer_norm(x, epsilon) * weight, bias);
}

RMSNorm::RMSNorm(Module* parent, std::string name, int64_t width, double epsilon)
    : Module(parent, std::move(name)),
      weight(this, "weight", {width}, init::constant(1)),
      epsilon(epsilon) {}

Tensor RMSNorm::operator()(const Operand& x) const {
  require_width(weight, x);
  return rms_norm(x, epsilon) * weight;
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

SelfAttention::SelfAttention(Module* parent, std::string name, int64_t width, int64_t heads,
                             SelfAttentionOptions options)
    : Module(parent, std::move(name)),
      heads(heads),
      options(std::move(options)),
      qkv(this, "qkv", width, 3 * width, {this->options.bias, this->options.init}),
      out(this, "out", width, width,
          {this->options.bias, either(this->options.out_init, this->options.init)}) {
  if (heads < 1 || width % heads != 0) {
    throw InputError(std::format("a width of {} does not divide into {} heads", width, heads));
  }
}

Tensor SelfAttention::operator()(const Operand& x, const Tensor& mask) const {
  if (x.rank() != 3)
    fail(path("attention"), "expected [batch, time, width], but got {}", x.shape());
  const std::vector<Tensor> parts = split(split_heads(qkv(x), 3 * heads), 3, 1);
  const AttentionOptions how{
      .causal = options.causal, .mask = mask, .dropout = is_training() ? options.dropout : 0};
  capture(path("weights"), attention_weights(parts[0], parts[1], how));
  return out(merge_heads(fg::attention(parts[0], parts[1], parts[2], how)));
}

TransformerBlock::TransformerBlock(Module* parent, std::string name, int64_t width, int64_t heads,
                                   const TransformerBlockOptions& options)
    : Module(parent, std::move(name)),
      norm1(this, "norm1", width, {.bias = options.bias}),
      attention(this, "attention", width, heads,
                {.causal = options.causal,
                 .bias = options.bias,
                 .dropout = options.dropout,
                 .init = options.init,
                 .out_init = options.out_init}),
      norm2(this, "norm2", width, {.bias = options.bias}),
      up(this, "up", width, options.hidden > 0 ? options.hidden : 4 * width,
         {options.bias, options.init}),
      down(this, "down", up.weight.shape()[0], width,
           {options.bias, either(options.out_init, options.init)}),
      activation(options.activation),
      dropout{options.dropout} {}

Tensor TransformerBlock::operator()(const Operand& x, const Tensor& mask) const {
  const Tensor attended = x + dropout(attention(norm1(x), mask));
  return attended + dropout(down(activation(up(norm2(attended)))));
}

}  // namespace fg::nn
