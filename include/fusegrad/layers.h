// Layers. Parameters have PyTorch's names, shapes and first values, so its files load unchanged.
#pragma once

#include "fusegrad/module.h"
#include "fusegrad/ops.h"

namespace fg::nn {

struct LinearOptions {
  bool bias = true;
  /// For the weight; the bias then starts at zero. By default both are uniform within 1 /
  /// sqrt(inputs).
  Initializer init{};
};

/// x weight^T + bias, on the last axis.
struct Linear : Module {
  Linear(Module* parent, std::string name, int64_t inputs, int64_t outputs,
         const LinearOptions& options = {});
  Tensor operator()(const Operand& x) const;

  Parameter weight;  // [outputs, inputs]
  std::optional<Parameter> bias;
};

struct Embedding : Module {
  Embedding(Module* parent, std::string name, int64_t rows, int64_t width,
            Initializer init = init::normal(1));
  Tensor operator()(const Operand& ids) const;

  Parameter weight;  // [rows, width]
};

struct LayerNormOptions {
  bool bias = true;
  double epsilon = 1e-5;
};

struct LayerNorm : Module {
  LayerNorm(Module* parent, std::string name, int64_t width, const LayerNormOptions& options = {});
  Tensor operator()(const Operand& x) const;

  Parameter weight;
  std::optional<Parameter> bias;
  double epsilon;
};

struct RMSNorm : Module {
  RMSNorm(Module* parent, std::string name, int64_t width, double epsilon = 1e-5);
  Tensor operator()(const Operand& x) const;

  Parameter weight;
  double epsilon;
};

template <class Size>
struct ConvOptions {
  Size stride = 1;
  Size padding = 0;
  int64_t groups = 1;
  bool bias = true;
  /// As in LinearOptions.
  Initializer init{};
};

struct Conv1d : Module {
  Conv1d(Module* parent, std::string name, int64_t inputs, int64_t outputs, int64_t window,
         const ConvOptions<int64_t>& options = {});
  Tensor operator()(const Operand& x) const;

  Parameter weight;  // [outputs, inputs / groups, window]
  std::optional<Parameter> bias;
  Conv1dOptions options;
};

struct Conv2d : Module {
  Conv2d(Module* parent, std::string name, int64_t inputs, int64_t outputs, const Extent& window,
         const ConvOptions<Extent>& options = {});
  Tensor operator()(const Operand& x) const;

  Parameter weight;  // [outputs, inputs / groups, height, width]
  std::optional<Parameter> bias;
  Conv2dOptions options;
};

/// Drops elements in a training step, and does nothing elsewhere.
struct Dropout {
  Tensor operator()(const Operand& x) const;

  double rate;
};

struct SelfAttentionOptions {
  bool causal = false;
  bool bias = true;
  /// Of the attention weights, while training.
  double dropout = 0;
  Initializer init{};
  /// For the output projection, if it differs.
  Initializer out_init{};
};

/// Multi-head attention of [batch, time, width] to itself. It offers the capture `<name>.weights`.
struct SelfAttention : Module {
  SelfAttention(Module* parent, std::string name, int64_t width, int64_t heads,
                SelfAttentionOptions options = {});
  /// `mask` is as in AttentionOptions.
  Tensor operator()(const Operand& x, const Tensor& mask = {}) const;

  int64_t heads;
  SelfAttentionOptions options;
  Linear qkv, out;
};

struct TransformerBlockOptions {
  bool causal = false;
  bool bias = true;
  /// Of the attention weights and of each branch's output, while training.
  double dropout = 0;
  /// The width of the feed-forward layer; 0 is four times the model's.
  int64_t hidden = 0;
  std::function<Tensor(const Operand&)> activation = gelu;
  Initializer init{};
  /// For the two projections back into the residual stream, if it differs.
  Initializer out_init{};
};

/// Pre-norm: x += attention(norm1(x)), then x += down(activation(up(norm2(x)))).
struct TransformerBlock : Module {
  TransformerBlock(Module* parent, std::string name, int64_t width, int64_t heads,
                   const TransformerBlockOptions& options = {});
  Tensor operator()(const Operand& x, const Tensor& mask = {}) const;

  LayerNorm norm1;
  SelfAttention attention;
  LayerNorm norm2;
  Linear up, down;
  std::function<Tensor(const Operand&)> activation;
  Dropout dropout;
};

}  // namespace fg::nn
