#include "fusegrad/layers.h"

#include <cmath>

#include "graph/primitives.h"

namespace fg::nn {
namespace {

Initializer within_inverse_root(int64_t fan_in) {
  const double bound = 1 / std::sqrt(std::max<int64_t>(fan_in, 1));
  return init::uniform(-bound, bound);
}

void require_width(const Parameter& weight, const Tensor& x) {
  if (x.rank() > 0 && x.size(-1) == weight.shape()[-1]) return;
  fail(weight.name(), "it is {}, so the last size of the input must be {}, but the input is {}",
       weight.shape(), weight.shape()[-1], x.shape());
}

Tensor plus_bias(const Tensor& x, const std::optional<Parameter>& bias) {
  return bias ? x + *bias : x;
}

const Initializer& either(const Initializer& special, const Initializer& general) {
  return special ? special : general;
}

}  // namespace

Linear::Linear(Module* parent, std::string name, int64_t inputs, int64_t outputs,
               const LinearOptions& options)
    : Module(parent, std::move(name)),
      weight(this, "weight", {outputs, inputs}, either(options.init, within_inverse_root(inputs))) {
  if (options.bias)
    bias.emplace(this, "bias", Shape{outputs},
                 options.init ? init::constant(0) : within_inverse_root(inputs));
}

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
  return out(merge_heads(fg::attention(
      parts[0], parts[1], parts[2],
      {.causal = options.causal, .mask = mask, .dropout = is_training() ? options.dropout : 0})));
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
