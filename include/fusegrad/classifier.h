// A text classifier: train one in seconds, and ship it in a megabyte.
#pragma once

#include "fusegrad/classifier_network.h"
#include "fusegrad/evaluation.h"
#include "fusegrad/labelled_texts.h"
#include "fusegrad/text_features.h"
#include "fusegrad/training.h"

namespace fg {

struct Prediction {
  /// A position in `TextClassifier::labels().classes`, and that class.
  int32_t position;
  std::string_view label;
  float probability;
};

/// A handle: copies are the same model. It must outlive its jobs and their labels, and so must
/// their data.
class TextClassifier {
 public:
  /// Trains its tokenizer and its network, keeps the weights that validate best, and calibrates
  /// them.
  static Job<TextClassifier> train(LabelledTexts data, ClassifierConfig config = {},
                                   RunOptions options = {}, std::optional<Device> device = {});
  /// A model file, or "builtin:emoji".
  static TextClassifier open(const std::string& name) {
    return TextClassifier(open_model_file(name));
  }
  explicit TextClassifier(const ModelFile& file);
  /// With new weights. Without `ngrams_only`, it needs a tokenizer.
  TextClassifier(const ClassifierConfig& config, KnownLabels labels,
                 std::optional<UnigramTokenizer> tokenizer);

  /// For each text, the `top` likeliest classes, the best first. By default that is one or, if
  /// texts can have several labels, also all others that are likelier than not. The probabilities
  /// of a text do not depend on the other texts.
  Job<std::vector<std::vector<Prediction>>> predict(std::vector<std::string> texts,
                                                    std::optional<int64_t> top = {}) const;
  /// A class that the model does not have counts as a mistake, but not in the loss.
  Job<Assessment> assess(const LabelledTexts& data) const;
  /// Weights, tokenizer and labels, in one file.
  void save(const std::filesystem::path& path, int bits = 32) const;
  /// Chooses the device, before the first job. Otherwise it is `default_device()`.
  void place_on(const Device& device) const;

  const KnownLabels& labels() const;
  const std::optional<UnigramTokenizer>& tokenizer() const;
  const ClassifierNetwork& network() const;
  /// What a model file needs beside the weights.
  Metadata metadata() const;
  /// Hands on the logits of each text, in no set order.
  Job<std::monostate> for_each_logits(
      std::span<const std::string> texts,
      std::function<void(size_t text, std::span<const float> logits)> consume) const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

/// The configuration that a model file holds.
ClassifierConfig classifier_config(const ModelFile& file);

/// What a network gets of one text.
struct TextFeatures {
  /// Texts are padded to one of a few lengths, and batched with those of the same.
  static constexpr int levels = 6;

  void extract(std::string_view normalized, const ClassifierConfig& config,
               const std::optional<UnigramTokenizer>& tokenizer);
  /// The lowest that holds it.
  int level(const ClassifierConfig& config) const;
  /// The network's inputs for so many texts, each still empty.
  static std::vector<Array> make_batch(const ClassifierConfig& config, int level, int64_t texts);
  void write_to(std::span<Array> batch, int64_t row, const ClassifierConfig& config) const;

  std::vector<uint64_t> ngrams;
  std::vector<int32_t> tokens;
};

/// -log of the probability that the logits give to just these labels, with `smoothing` of it spread
/// evenly.
double label_loss(std::span<const float> logits, std::span<const int32_t> labels,
                  bool is_multi_label, double smoothing = 0);

}  // namespace fg
