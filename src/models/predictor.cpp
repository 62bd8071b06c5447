#include "fusegrad/predictor.h"

#include <bit>
#include <cmath>
#include <format>
#include <numeric>

#include "fusegrad/error.h"
#include "fusegrad/losses.h"

namespace fg {
namespace {

Initializer fixed_at(const Array& value) {
  return [value](const Shape&, Random&) { return value; };
}

/// The mean and the deviation of each of `groups` interleaved sets, in rows of `width` values. Sums
/// are taken around the first value, so that a large mean does not swallow the variance.
std::pair<Array, Array> moments(std::span<const float> values, int64_t width, int64_t groups,
                                std::span<const int64_t> rows) {
  std::vector<double> origins(width);
  for (int64_t i = 0; i < width; ++i) origins[i] = values[rows[0] * width + i % groups];
  std::vector<double> sums(width);
  std::vector<double> squares(width);
  for (const int64_t row : rows) {
    for (int64_t i = 0; i < width; ++i) {
      const double distance = values[row * width + i] - origins[i];
      sums[i] += distance;
      squares[i] += distance * distance;
    }
  }
  for (int64_t i = groups; i < width; ++i) {
    sums[i % groups] += sums[i];
    squares[i % groups] += squares[i];
  }
  const double count = static_cast<double>(std::ssize(rows) * width) / static_cast<double>(groups);
  std::pair result{Array({groups}), Array({groups})};
  for (int64_t i = 0; i < groups; ++i) {
    const auto deviation =
        static_cast<float>(std::sqrt(squares[i] / count - std::pow(sums[i] / count, 2)));
    result.first.floats()[i] = static_cast<float>(origins[i] + sums[i] / count);
    result.second.floats()[i] = deviation > 1e-30F ? deviation : 1;
  }
  return result;
}

/// A table's columns each have their own unit. The pixels of an image's channel share one, and
/// scaling them apart would blow up the noise in those that are nearly always blank.
int64_t scaling_groups(const NetworkConfig& config, const Dataset& data) {
  if (!config.channels.empty()) return config.input[2];
  const auto is_pixel = [](float x) { return x >= 0 && x <= 255; };
  const bool is_image =
      data.schema.columns.empty()
          ? data.schema.shape.rank() > 1
          : config.input[0] >= 256 && std::ranges::all_of(data.features, is_pixel);
  return is_image ? 1 : config.input[0];
}

std::vector<std::string> as_names(const auto& sizes) {
  std::vector<std::string> names(std::ranges::size(sizes));
  std::ranges::transform(sizes, names.begin(), [](int64_t size) { return std::to_string(size); });
  return names;
}

std::vector<int64_t> sizes_in(const ModelFile& file, std::string_view key) {
  std::vector<int64_t> sizes;
  for (const std::string& name : file.list(key)) {
    const double size = parse_number(name).value_or(0);
    if (size < 1 || size > 1 << 24) file.refuse(std::format("'{}' is not a list of sizes", key));
    sizes.push_back(static_cast<int64_t>(size));
  }
  return sizes;
}

Shape shape_in(const ModelFile& file, std::string_view key) {
  Shape shape;
  for (const int64_t size : sizes_in(file, key)) shape.push_back(size);
  return shape;
}

Schema schema_in(const ModelFile& file) {
  const NetworkConfig config = network_config(file);
  Schema schema{shape_in(file, "features.shape"), file.list("features.columns"),
                file.text("features.label_column"), file.list("labels")};
  const int64_t features = schema.shape.elements();
  if (features != config.input.elements() ||
      (!schema.columns.empty() && std::ssize(schema.columns) != features))
    file.refuse("its features do not fit its network");
  return schema;
}

std::vector<int64_t> all_if_none(std::vector<int64_t> examples, const Dataset& data) {
  if (!examples.empty()) return examples;
  examples.resize(data.size());
  std::iota(examples.begin(), examples.end(), 0);
  return examples;
}

}  // namespace

NetworkConfig network_config(const ModelFile& file) {
  if (file.kind() != "mlp" && file.kind() != "cnn")
    file.refuse(std::format("it holds a model of the kind '{}', not an MLP or a CNN", file.kind()));
  return {shape_in(file, "config.input"), sizes_in(file, "config.channels"),
          sizes_in(file, "config.hidden"), std::max<int64_t>(std::ssize(file.list("labels")), 1),
          file.number("config.dropout")};
}

Scaling::Scaling(Module* parent, std::string name, const Array& mean, const Array& deviation)
    : Module(parent, std::move(name)),
      mean(this, "mean", mean.shape(), fixed_at(mean), {.trained = false}),
      deviation(this, "deviation", mean.shape(), fixed_at(deviation), {.trained = false}) {}

Predictor::Predictor(NetworkConfig config, Schema schema, const Moments& features,
                     const Moments& targets)
    : schema_(std::move(schema)),
      input_(this, "input", features.first, features.second),
      network_(this, "", std::move(config)) {
  if (schema_.is_regression()) target_.emplace(this, "target", targets.first, targets.second);
}

Predictor::Predictor(const NetworkConfig& config, const Dataset& data,
                     std::span<const int64_t> examples)
    : Predictor(config, data.schema,
                moments(data.features, data.schema.shape.elements(), scaling_groups(config, data),
                        examples),
                moments(data.targets, 1, 1, examples)) {}

Predictor::Predictor(const ModelFile& file) try
    : Predictor(network_config(file), schema_in(file), {file.read("input.mean"), Array()},
                {Array({1}), Array()}) {
  const int64_t groups = input_.mean.shape().elements();
  if (input_.mean.shape().rank() != 1 || groups == 0 || schema_.shape.elements() % groups != 0)
    file.refuse("the tensor 'input.mean' does not fit its features");
  load(*this, file);
} catch (const InputError& fault) {
  file.refuse(fault.what());
}

Metadata Predictor::metadata() const {
  const NetworkConfig& config = network_.config;
  return {{"kind", config.channels.empty() ? "mlp" : "cnn"},
          {"config.input", to_metadata(as_names(config.input))},
          {"config.channels", to_metadata(as_names(config.channels))},
          {"config.hidden", to_metadata(as_names(config.hidden))},
          {"config.dropout", std::format("{}", config.dropout)},
          {"features.shape", to_metadata(as_names(schema_.shape))},
          {"features.columns", to_metadata(schema_.columns)},
          {"features.label_column", schema_.label_column},
          {"labels", to_metadata(schema_.classes)}};
}

Tensor Predictor::outputs(const Tensor& features) const {
  const Tensor groups = reshape(features, {-1, input_.mean.shape()[0]});
  return network_(reshape(input_.standardize(groups), features.shape()));
}

Tensor Predictor::loss(const Tensor& features, const Tensor& targets) const {
  if (!target_) return cross_entropy(outputs(features), targets);
  return mse_loss(squeeze(outputs(features), 1), target_->standardize(targets));
}

void gather_examples(const Dataset& data, std::span<const int64_t> examples, Array& features) {
  const int64_t width = features.shape()[1];
  if (width != data.schema.shape.elements()) {
    throw InputError(std::format("the examples are {}, but the model takes {} numbers",
                                 to_string(data.schema.shape), width));
  }
  for (float* row = features.floats().data(); const int64_t example : examples)
    row = std::copy_n(&data.features.at(example * width), width, row);
}

Job<std::monostate> Predictor::predict(const Dataset& data,
                                       std::function<void(std::span<const float>)> consume,
                                       std::vector<int64_t> examples) {
  if (!forward_) {
    forward_ = compile(
        [this](const Tensor& x) {
          return target_ ? target_->restore(outputs(x)) : log_softmax(outputs(x));
        },
        {.device = device_});
  }
  examples = all_if_none(std::move(examples), data);
  const int64_t total = std::ssize(examples);
  const int64_t rows =
      std::min<int64_t>(std::bit_ceil(examples.size()),
                        std::clamp<int64_t>((1 << 18) / schema_.shape.elements(), 1, 256));
  const auto make_batch = [&](int64_t batch) {
    std::vector features{Array({rows, schema_.shape.elements()})};
    gather_examples(data,
                    std::span(examples).subspan(batch * rows, std::min(rows, total - batch * rows)),
                    features[0]);
    return features;
  };
  int64_t done = 0;
  const auto hand_out = [&](const Result& result) {
    const Array values = result.array();
    const int64_t width = values.shape()[1];
    if (std::ranges::any_of(values.floats().first(std::min(rows, total - done) * width),
                            [](float value) { return !std::isfinite(value); }))
      throw InputError(
          "the model's output is not finite; is an example far outside its training data?");
    for (int64_t row = 0; row < rows && done < total; ++row, ++done)
      consume(values.floats().subspan(row * width, width));
  };
  co_return co_await for_each_batch(*forward_, (total + rows - 1) / rows, make_batch, hand_out);
}

Job<Assessment> Predictor::assess(const Dataset& data, std::vector<int64_t> examples) {
  if (std::ssize(data.targets) != data.size()) throw InputError("the examples have no labels");
  examples = all_if_none(std::move(examples), data);
  const auto count = static_cast<double>(examples.size());
  Assessment assessment;
  Evaluation& evaluation = assessment.evaluation;
  const auto score = [&](std::span<const float> outputs) {
    const double target = data.targets[examples[evaluation.examples++]];
    if (target_) {
      evaluation.loss += std::pow(outputs[0] - target, 2) / count;
      assessment.absolute_error += std::abs(outputs[0] - target) / count;
    } else {
      evaluation.loss -= outputs[static_cast<size_t>(target)] / count;
      assessment.confusions.add(
          static_cast<int32_t>(target),
          static_cast<int32_t>(std::ranges::max_element(outputs) - outputs.begin()));
    }
  };
  co_await predict(data, score, examples);
  if (target_) {
    assessment.r_squared =
        1 - evaluation.loss / std::pow(moments(data.targets, 1, 1, examples).second.floats()[0], 2);
  } else {
    evaluation.accuracy = assessment.confusions.accuracy();
  }
  co_return assessment;
}

}  // namespace fg
