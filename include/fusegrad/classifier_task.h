// Training a text classifier.
#pragma once

#include <cmath>

#include "fusegrad/classifier.h"

namespace fg {

/// A part of each class is held out, to validate and to calibrate on: a tenth of a small set, and
/// less of a large one. Of fewer than 20 texts none is, and validation sees the training data.
class ClassifierTask final : public TrainingTask {
 public:
  /// Without a tokenizer, it trains one. Throws InputError if there is nothing to tell apart.
  ClassifierTask(LabelledTexts data, const ClassifierConfig& config,
                 std::optional<UnigramTokenizer> tokenizer = {});

  const TextClassifier& classifier() const { return classifier_; }
  /// The texts that it validates on.
  const LabelledTexts& held_out() const { return data_.held_out; }
  /// How many it was given.
  int64_t texts() const { return data_.given; }

  const Module& model() const override { return classifier_.network(); }
  void initialize(const Hyperparameters& run) const override;
  Metadata description() const override;
  Hyperparameters defaults(std::optional<int64_t> chosen) const override;
  double example_flops() const override { return example_flops_; }
  int64_t validation_examples() const override { return std::ssize(data_.held_out.texts); }
  double validation_noise() const override { return 1 / std::sqrt(validation_examples() + 1); }
  Recipe recipe(double lr, const Variable& steps) const override;
  Tensor loss(const Tensors& batch) const override;
  void fill_batch(const Hyperparameters& run, int64_t step, std::vector<Array>& batch) override;
  /// On all the texts that are held out. It also fits the temperature to them.
  Job<Evaluation> validate(const Device& device, int64_t most_examples) override;

 private:
  struct Data {
    explicit Data(LabelledTexts all);

    LabelledTexts training;  // normalised
    LabelledTexts held_out;
    int64_t given = 0;
    bool is_multi_label;
    int64_t most_labels = 1;
    std::string fingerprint;
  };

  void plan_pass(const Hyperparameters& run, int64_t pass);

  Data data_;
  TextClassifier classifier_;
  std::vector<int> levels_;  // of each training text
  double example_flops_ = 0;
  std::vector<int64_t> order_, batch_order_;    // of one pass
  std::array<int64_t, 3> order_key_{0, 0, -1};  // its seed, its batch size and its number
  std::array<std::vector<Array>, TextFeatures::levels> spare_batches_;
  int batch_level_ = 0;
  TextFeatures features_;
};

/// What is not chosen is as in the run that is resumed, or else the default.
struct ClassifierChoices {
  /// By the names of `ClassifierConfig::sizes`.
  std::map<std::string, int64_t> sizes{};
  bool ngrams_only = false;
  std::optional<UnigramTokenizer> tokenizer{};
};

/// What `fusegrad train classifier` does with its options and its table.
std::unique_ptr<ClassifierTask> make_classifier_task(ClassifierChoices choices,
                                                     const std::filesystem::path& table,
                                                     LabelledTextOptions columns,
                                                     const std::optional<ModelFile>& earlier = {});

}  // namespace fg
