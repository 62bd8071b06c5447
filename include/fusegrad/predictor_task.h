// Training an MLP or a CNN on a dataset.
#pragma once

#include "fusegrad/predictor.h"
#include "fusegrad/training.h"

namespace fg {

/// Sizes that suit the data.
NetworkConfig default_mlp(const Dataset& data);
/// `image` is [height, width, channels]. By default it is the shape of the examples; a flat example
/// is a square image if its size allows, and otherwise a signal.
NetworkConfig default_cnn(const Dataset& data, std::optional<Shape> image = {});

/// What is not chosen is as in the run that is resumed, or else suits the data.
struct NetworkChoices {
  /// "mlp" or "cnn".
  std::string kind = "mlp";
  std::optional<std::vector<int64_t>> hidden{}, channels{};
  /// [height, width] or [height, width, channels].
  std::optional<std::vector<int64_t>> shape{};
  std::optional<double> dropout{};
};

NetworkConfig chosen_network(const NetworkChoices& choices, const Dataset& data,
                             const std::optional<ModelFile>& earlier = {});
/// For DatasetOptions::earlier. Nothing, unless the file holds an MLP or a CNN.
std::optional<Schema> earlier_schema(const std::optional<ModelFile>& earlier);

/// AdamW on shuffled examples. A tenth of each class is held out to validate on; of fewer than 20
/// examples none is, and validation sees the training data.
class PredictorTask final : public TrainingTask {
 public:
  PredictorTask(Dataset data, const NetworkConfig& config);

  Predictor& predictor() { return predictor_; }
  const Dataset& data() const { return data_; }
  /// The examples that it validates on.
  const std::vector<int64_t>& held_out() const { return split_.validation; }

  const Module& model() const override { return predictor_; }
  Metadata description() const override;
  Hyperparameters defaults(std::optional<int64_t> chosen) const override;
  double example_flops() const override { return predictor_.network().training_flops; }
  int64_t validation_examples() const override { return std::ssize(split_.validation); }
  Recipe recipe(double lr, const Variable& steps) const override;
  Tensor loss(const Tensors& batch) const override { return predictor_.loss(batch[0], batch[1]); }
  void fill_batch(const Hyperparameters& run, int64_t step, std::vector<Array>& batch) override;
  Job<Evaluation> validate(const Device& device, int64_t most_examples) override;

 private:
  struct Split {
    std::vector<int64_t> training, validation;
  };
  static Split split(const Dataset& data);

  Dataset data_;
  Split split_;
  Predictor predictor_;
  std::string fingerprint_;
  std::vector<int64_t> picked_;                   // for one batch
  std::vector<int64_t> order_;                    // of the training examples, in one epoch
  std::pair<int64_t, int64_t> order_key_{0, -1};  // its seed and its epoch
};

}  // namespace fg
