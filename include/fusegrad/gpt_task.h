// Training a GPT on text, or on conversations.
#pragma once

#include "fusegrad/gpt.h"
#include "fusegrad/training.h"

namespace fg {

enum class GptRecipe : uint8_t {
  classic,  // nanoGPT's
  modern,   // RMSNorm, rotary positions, normalised queries and keys, squared ReLU, Muon
  fine_tuning,
};

std::string_view to_string(GptRecipe recipe);

struct GptPreset {
  std::string_view name;
  GptConfig config;
  /// But for the classic recipe, a small corpus gets fewer steps. `lr` is AdamW's; another
  /// optimiser gets a multiple of it that suits it.
  Hyperparameters run;
  GptRecipe recipe = GptRecipe::classic;
  /// "adamw", "adam", "sgd", or "muon" for the blocks' matrices with AdamW for the rest.
  std::string_view optimizer = "adamw";
  /// It trains on sequences of this many tokens; 0 is the context.
  int64_t window = 0;
};

/// "tiny", "small" or "gpt2". Throws InputError for another name.
GptPreset gpt_preset(std::string_view name, GptRecipe recipe = GptRecipe::modern);
/// With a rank, adapters are trained and the model's own weights are not.
GptPreset fine_tuning_preset(const GptConfig& base, int64_t lora_rank = 0);
/// With a context that holds most of the corpus's conversations, and rotary positions to suit. The
/// classic recipe stays as it is.
GptPreset suited_to(GptPreset preset, const TokenCorpus& corpus, bool keeps_context = false);

/// Learns to predict each token from those before it; in a conversation, only the assistant's. It
/// trains on the first 90% of the corpus, and validates on the rest.
class GptTask final : public TrainingTask {
 public:
  /// Throws InputError if the corpus is too short for the context.
  GptTask(const TokenCorpus& corpus, const GptPreset& preset);
  /// Fine-tunes. `base` has the corpus's tokenizer. With `only`, which are patterns, it trains just
  /// the weights that fit one.
  GptTask(const TokenCorpus& corpus, const GptPreset& preset, std::optional<StoredGpt> base,
          std::vector<std::string> only = {});
  /// On characters. By default with the tiny preset, suited to the text.
  explicit GptTask(std::string_view text, const std::optional<GptPreset>& preset = {});

  LanguageModel& language_model() { return model_; }
  int64_t tokens() const { return training_.corpus().size(); }
  /// What it trains on. Its counts of conversations that do not fit are of all the data.
  const Excerpts& training() const { return training_; }
  /// For a sample: a conversation's prompt from the validation data, or else nothing.
  std::vector<int32_t> sample_prompt() const;

  const Module& model() const override { return model_.network(); }
  void initialize(const Hyperparameters& run) const override;
  Metadata description() const override;
  Hyperparameters defaults(std::optional<int64_t> batch) const override;
  double example_flops() const override;
  int64_t validation_examples() const override { return validation_.size(); }
  int64_t enough_examples() const override;
  Recipe recipe(double lr, const Variable& steps) const override;
  Tensor loss(const Tensors& batch) const override;
  bool offers_accuracy() const override { return true; }
  void fill_batch(const Hyperparameters& run, int64_t step, std::vector<Array>& batch) override;
  Job<Evaluation> validate(const Device& device, int64_t most_examples) override;

 private:
  GptTask(const TokenCorpus& corpus, const std::optional<GptPreset>& preset, std::nullopt_t);
  GptTask(std::pair<Excerpts, Excerpts> parts, const GptPreset& preset,
          std::optional<StoredGpt> base, std::vector<std::string> only);
  TokenCorpus::Range example(const Hyperparameters& run, int64_t number, Random& random) const;

  Excerpts training_, validation_;
  Hyperparameters defaults_;
  GptRecipe recipe_;
  std::string optimizer_;
  int64_t window_, longest_;
  std::optional<StoredGpt> base_;
  std::vector<std::string> only_;
  LanguageModel model_;
  Variable steps_per_pass_{Shape{}, DType::f32, "steps_per_pass"};
  std::vector<TokenCorpus::Range> picked_;  // for one batch
};

/// The options of `fusegrad train gpt`.
struct GptChoices {
  /// `tokenizer` is "char", "bpe" or a file.
  std::optional<std::string> preset{}, recipe{}, optimizer{}, tokenizer{};
  /// The size of a BPE tokenizer.
  std::optional<int64_t> vocab{};
  /// For `GptConfig::set`.
  std::map<std::string, std::string> settings{};
  bool recompute = false;
  /// Opens the model to fine-tune.
  std::function<StoredGpt()> base{};
  /// Patterns of the only weights to train.
  std::vector<std::string> only{};
};

/// Reads the text. What is not chosen comes from the run in `earlier`, from the base model or from
/// the preset.
std::unique_ptr<GptTask> make_gpt_task(const GptChoices& choices, const TextSource& source,
                                       const std::optional<ModelFile>& earlier = {});

}  // namespace fg
