// The network of a GPT, in any of its usual forms.
#pragma once

#include "fusegrad/layers.h"
#include "fusegrad/model_file.h"

namespace fg {

enum class Positions : uint8_t { learned, rotary };
enum class Activation : uint8_t { gelu, gelu_tanh, relu, relu_squared, swiglu };

/// By default it is GPT-2's architecture, without biases and with the exact GELU.
struct GptConfig {
  int64_t layers = 4;
  int64_t heads = 4;
  int64_t width = 128;
  /// The most tokens that it sees at once.
  int64_t context = 64;
  int64_t vocab = 0;
  double dropout = 0;
  Positions positions = Positions::learned;
  double rotary_base = 10000;
  nn::NormKind norm = nn::NormKind::layer;
  double epsilon = 1e-5;
  Activation activation = Activation::gelu;
  /// Of the feed-forward layer. 0 is four times the width or, for SwiGLU, 8 / 3 of it.
  int64_t hidden = 0;
  /// 0 is as many as the heads.
  int64_t key_heads = 0;
  /// 0 is the width over the heads.
  int64_t head_size = 0;
  bool qk_norm = false;
  bool output_projection = true;
  /// Whether the head shares the token embeddings.
  bool tied_head = true;
  bool bias = false;
  /// Above 0, each matrix of the blocks has an adapter.
  int64_t lora_rank = 0;
  double lora_scale = 2;
  /// Training computes each block twice, and keeps only its input. Files do not store this.
  bool recompute = false;

  /// With the sizes that 0 stands for. Throws InputError if one is out of range.
  GptConfig resolved() const;
  /// Of a training step on one whole context. Causal attention counts half.
  double training_flops() const;

  /// Each field as text, under `config.<name>`.
  Metadata metadata() const;
  /// Sets a field from that text. Throws InputError for another name or an unfit value.
  void set(std::string_view name, std::string_view value);
};

/// The configuration that a model file holds.
GptConfig gpt_config(const ModelFile& file);

/// It offers the captures `hidden.0` (the embeddings) to `hidden.<layers>` (after the last norm).
struct Gpt : Module {
  /// Sums over the targets that are not ignored, as f32 scalars.
  struct Score {
    Tensor loss, hits, targets;
  };

  /// Throws InputError if a size is out of range.
  explicit Gpt(const GptConfig& config);

  /// The i32 [batch, time] gives [batch, time, width], after the last norm. With `caches`, the
  /// tokens go on from the positions `start`, which is [batch].
  Tensor hidden(const Operand& ids, std::span<const nn::KeyValueCache> caches = {},
                const Tensor& start = {}) const;
  /// [..., width] gives [..., vocab].
  Tensor head(const Operand& hidden) const;
  /// For each position, the logits of the token after it.
  Tensor operator()(const Operand& ids) const { return head(hidden(ids)); }
  /// How well it predicts `targets`. Many logits are made in pieces that any large GPU can hold.
  Score score(const Operand& ids, const Operand& targets) const;
  /// One for each block.
  std::vector<nn::KeyValueCache> make_caches(int64_t batch, int64_t capacity) const;

  GptConfig config;
  nn::Embedding tokens;
  std::optional<nn::Embedding> positions;
  ModuleList<nn::TransformerBlock> blocks;
  nn::Norm norm;
  std::optional<nn::Linear> separate_head;
};

}  // namespace fg
