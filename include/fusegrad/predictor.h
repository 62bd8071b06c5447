// The MLP and the CNN: models from an array of numbers to a class or to a number.
#pragma once

#include "fusegrad/dataset.h"
#include "fusegrad/evaluation.h"
#include "fusegrad/layers.h"
#include "fusegrad/model_file.h"

namespace fg {

struct NetworkConfig {
  /// One example, as [features] for an MLP, and as [height, width, channels] for a CNN.
  Shape input;
  /// For each stage of a CNN: a 3 x 3 convolution, 2 x 2 max pooling while the image is large, and
  /// ReLU.
  std::vector<int64_t> channels{};
  /// The widths of the hidden layers after those.
  std::vector<int64_t> hidden{};
  int64_t outputs = 0;
  double dropout = 0;
};

struct Network : Module {
  /// Throws InputError if a size is out of range.
  Network(Module* parent, std::string name, NetworkConfig given);
  /// [batch, features] gives [batch, outputs].
  Tensor operator()(const Operand& features) const;

  NetworkConfig config;
  ModuleList<nn::Conv2d> convolutions{this, "convolutions"};
  ModuleList<nn::Linear> layers{this, "layers"};
  /// Of a training step on one example.
  double training_flops = 0;
};

/// The mean and the deviation of some values, as weights that are not trained.
struct Scaling : Module {
  Scaling(Module* parent, std::string name, const Array& mean, const Array& deviation);
  Tensor standardize(const Operand& x) const { return (x - mean) * (1 / deviation); }
  Tensor restore(const Operand& x) const { return x * deviation + mean; }

  Parameter mean, deviation;
};

/// A network, with all that it needs to read data. It must outlive its jobs, and so must the
/// datasets.
class Predictor : public Module {
 public:
  /// With new weights, and the scaling of these examples.
  Predictor(const NetworkConfig& config, const Dataset& data, std::span<const int64_t> examples);
  explicit Predictor(const ModelFile& file);

  const Schema& schema() const { return schema_; }
  const Network& network() const { return network_; }
  /// What a model file needs beside the weights.
  Metadata metadata() const;

  /// While tracing: the training loss of raw features, and of i32 classes or f32 values.
  Tensor loss(const Tensor& features, const Tensor& targets) const;

  /// Chooses the device, before the first job. Otherwise it is `default_device()`.
  void place_on(const Device& device) { device_ = device; }
  /// For each example, the log-probabilities of the classes, or the one fitted number.
  Job<std::monostate> predict(const Dataset& data,
                              std::function<void(std::span<const float>)> consume,
                              std::vector<int64_t> examples = {});
  /// On the listed examples, or else on all.
  Job<Assessment> assess(const Dataset& data, std::vector<int64_t> examples = {});

 private:
  using Moments = std::pair<Array, Array>;
  Predictor(NetworkConfig config, Schema schema, const Moments& features, const Moments& targets);
  Tensor outputs(const Tensor& features) const;

  Schema schema_;
  Scaling input_;
  Network network_;
  std::optional<Scaling> target_;
  std::optional<Device> device_;
  std::optional<Function> forward_;
};

/// The configuration that a model file holds.
NetworkConfig network_config(const ModelFile& file);

/// Copies examples into the first rows of `features`.
void gather_examples(const Dataset& data, std::span<const int64_t> examples, Array& features);

}  // namespace fg
