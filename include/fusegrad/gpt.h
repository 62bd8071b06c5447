// A GPT: the network, and the network with its tokenizer as a model of text.
#pragma once

#include "fusegrad/evaluation.h"
#include "fusegrad/function.h"
#include "fusegrad/layers.h"
#include "fusegrad/text.h"

namespace fg {

struct GptConfig {
  int64_t layers = 4;
  int64_t heads = 4;
  int64_t width = 128;
  /// The most tokens that it sees at once.
  int64_t context = 64;
  int64_t vocab = 0;
  double dropout = 0;

  /// Of a training step on one whole context. Causal attention counts half.
  double training_flops() const;
};

/// GPT-2's architecture without biases: learned positions, pre-norm blocks with exact GELU, and a
/// head that shares the token embeddings.
struct Gpt : Module {
  /// Throws InputError if a size is out of range.
  explicit Gpt(const GptConfig& config);

  /// The i32 [batch, time] gives [batch, time, width], after the last norm.
  Tensor hidden(const Operand& ids) const;
  /// [..., width] gives [..., vocab].
  Tensor head(const Operand& hidden) const;
  /// For each position, the logits of the token after it.
  Tensor operator()(const Operand& ids) const { return head(hidden(ids)); }

  GptConfig config;
  nn::Embedding tokens, positions;
  ModuleList<nn::TransformerBlock> blocks;
  nn::LayerNorm norm;
};

struct Sampling {
  /// 0 always takes the likeliest token.
  double temperature = 0.8;
  /// Only this many of the likeliest tokens can be drawn; 0 is all.
  int64_t top_k = 0;
  /// Of those, only the fewest whose probabilities add up to this.
  double top_p = 1;
};

/// Draws a token from one row of logits.
int32_t sample(std::span<const float> logits, const Sampling& sampling, Random& random);

struct GenerateOptions {
  int64_t tokens = 500;
  Sampling sampling{};
  uint64_t seed = 0;
  /// Gets the text as it comes, in whole characters. Returning false ends it.
  std::function<bool(std::string_view piece)> on_text{};
};

/// It must outlive its jobs.
class LanguageModel {
 public:
  /// With new weights. The vocabulary is the tokenizer's.
  LanguageModel(const GptConfig& config, Tokenizer tokenizer);
  explicit LanguageModel(const ModelFile& file);

  const Gpt& network() const { return network_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  /// What a model file needs beside the weights.
  Metadata metadata() const;

  /// Chooses the device, before the first job. Otherwise it is `default_device()`.
  void place_on(const Device& device) { device_ = device; }

  /// The tokens that follow the prompt. An empty prompt stands for the start of a line.
  Job<std::vector<int32_t>> generate(std::vector<int32_t> prompt, GenerateOptions options);
  /// On consecutive windows of one context; or, if there are more than `most_windows`, on that
  /// many, evenly spread. Each token but the first is predicted once.
  Job<Evaluation> evaluate(std::span<const int32_t> ids,
                           int64_t most_windows = std::numeric_limits<int64_t>::max());

 private:
  Tokenizer tokenizer_;
  Gpt network_;
  std::optional<Device> device_;
  std::optional<Function> next_logits_, score_;
};

/// The configuration that a model file holds.
GptConfig gpt_config(const ModelFile& file);

}  // namespace fg
