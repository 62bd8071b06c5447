// Training a GPT on text.
#pragma once

#include "fusegrad/gpt.h"
#include "fusegrad/training.h"

namespace fg {

struct GptPreset {
  std::string_view name;
  GptConfig config;
  Hyperparameters run;
};

/// "tiny", "small" or "gpt2". Throws InputError for another name.
const GptPreset& gpt_preset(std::string_view name);

/// Learns to predict each character from those before it, with nanoGPT's recipe. It trains on
/// random windows of the first 90% of the text, and validates on the rest.
class GptTask final : public TrainingTask {
 public:
  /// Throws InputError if the text is too short for the context.
  explicit GptTask(std::string_view text, const GptPreset& preset = gpt_preset("tiny"));

  LanguageModel& language_model() { return model_; }
  int64_t tokens() const { return std::ssize(ids_); }

  const Module& model() const override { return model_.network(); }
  Metadata description() const override;
  Hyperparameters defaults(std::optional<int64_t>) const override { return defaults_; }
  double example_flops() const override { return model_.network().config.training_flops(); }
  int64_t validation_examples() const override;
  Recipe recipe(double lr, const Variable& steps) const override;
  Tensor loss(const Tensors& batch) const override;
  void fill_batch(const Hyperparameters& run, int64_t step, std::vector<Array>& batch) override;
  Job<Evaluation> validate(const Device& device, int64_t most_examples) override;

 private:
  GptTask(std::string_view text, const GptPreset& preset, const Tokenizer& tokenizer);

  std::vector<int32_t> ids_;
  int64_t training_tokens_;
  std::string fingerprint_;
  Hyperparameters defaults_;
  LanguageModel model_;
};

}  // namespace fg
