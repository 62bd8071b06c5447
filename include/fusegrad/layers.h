// Layers. Parameters have PyTorch's names, shapes and first values, so its files load unchanged.
#pragma once

#include "fusegrad/module.h"
#include "fusegrad/ops.h"

namespace fg::nn {

/// LoRA: the weight acts as weight + scale * lora_b lora_a, where lora_b starts at zero.
struct Adapter {
  /// 0 is no adapter.
  int64_t rank = 0;
  double scale = 1;
};

struct LinearOptions {
  bool bias = true;
  /// For the weight; the bias then starts at zero. By default both are uniform within 1 /
  /// sqrt(inputs).
  Initializer init{};
  Adapter adapter{};
};

/// x weight^T + bias, on the last axis.
struct Linear : Module {
  Linear(Module* parent, std::string name, int64_t inputs, int64_t outputs,
         const LinearOptions& options = {});
  Tensor operator()(const Operand& x) const;

  Parameter weight;  // [outputs, inputs]
  std::optional<Parameter> bias;
  std::optional<Parameter> lora_a, lora_b;  // [rank, inputs] and [outputs, rank]
  double lora_scale;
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

enum class NormKind : uint8_t { layer, rms };

/// LayerNorm or RMSNorm, chosen at run time. An RMSNorm has no bias.
struct Norm : Module {
  Norm(Module* parent, std::string name, int64_t width, NormKind kind,
       const LayerNormOptions& options = {});
  Tensor operator()(const Operand& x) const;

  Parameter weight;
  std::optional<Parameter> bias;
  NormKind kind;
  double epsilon;
};

struct LayerNorm : Norm {
  LayerNorm(Module* parent, std::string name, int64_t width, const LayerNormOptions& options = {})
      : Norm(parent, std::move(name), width, NormKind::layer, options) {}
};

struct RMSNorm : Norm {
  RMSNorm(Module* parent, std::string name, int64_t width, double epsilon = 1e-5)
      : Norm(parent, std::move(name), width, NormKind::rms, {.epsilon = epsilon}) {}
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
  /// Fewer than the heads makes groups of them share keys and values; 0 is as many.
  int64_t key_heads = 0;
  /// 0 is the width over the heads.
  int64_t head_size = 0;
  /// If set, queries and keys are turned by their positions, in Llama's pairs, with this base.
  std::optional<double> rotary_base{};
  /// If set, queries and keys go through an RMSNorm with this epsilon.
  std::optional<double> qk_epsilon{};
  bool output_projection = true;
  Adapter adapter{};
};

/// The keys and values of earlier tokens, each [batch, key heads, capacity, head size].
struct KeyValueCache {
  Variable keys, values;
};

/// Where new tokens stand in a longer text.
struct Past {
  /// Gets their keys and values, and gives those before them.
  std::optional<KeyValueCache> cache{};
  /// An i32 scalar or [batch]: the position of the first new token. By default 0.
  Tensor start{};
};

/// Multi-head attention of [batch, time, width] to itself. It offers the capture `<name>.weights`.
struct SelfAttention : Module {
  SelfAttention(Module* parent, std::string name, int64_t width, int64_t heads,
                SelfAttentionOptions given = {});
  /// `mask` is as in AttentionOptions.
  Tensor operator()(const Operand& x, const Tensor& mask = {}, const Past& past = {}) const;
  KeyValueCache make_cache(int64_t batch, int64_t capacity) const;

  int64_t heads;
  SelfAttentionOptions options;  // with the sizes filled in
  Linear qkv;
  std::optional<Linear> out;
  std::optional<RMSNorm> q_norm, k_norm;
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
  /// The hidden layer is activation(gate(x)) * up(x). With `silu` that is SwiGLU.
  bool gated = false;
  NormKind norm = NormKind::layer;
  double epsilon = 1e-5;
  // As in SelfAttentionOptions.
  int64_t key_heads = 0;
  int64_t head_size = 0;
  std::optional<double> rotary_base{};
  bool qk_norm = false;
  bool output_projection = true;
  Adapter adapter{};
};

/// Pre-norm: x += attention(norm1(x)), then x += down(activation(up(norm2(x)))).
struct TransformerBlock : Module {
  TransformerBlock(Module* parent, std::string name, int64_t width, int64_t heads,
                   const TransformerBlockOptions& options = {});
  Tensor operator()(const Operand& x, const Tensor& mask = {}, const Past& past = {}) const;

  Norm norm1;
  SelfAttention attention;
  Norm norm2;
  Linear up, down;
  std::optional<Linear> gate;
  std::function<Tensor(const Operand&)> activation;
  Dropout dropout;
};

}  // namespace fg::nn
