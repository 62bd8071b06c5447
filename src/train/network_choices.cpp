// From the data, and what a user chooses, to the sizes of an MLP or a CNN.
#include <cmath>
#include <format>

#include "fusegrad/predictor_task.h"

namespace fg {
namespace {

int64_t outputs_for(const Schema& schema) {
  return schema.is_regression() ? 1 : std::ssize(schema.classes);
}

Shape likely_image(const Shape& example) {
  if (example.rank() > 1) return example.rank() == 2 ? example.join({1}) : example;
  const int64_t side = std::llround(std::sqrt(example[0]));
  return side * side == example[0] ? Shape{side, side, 1} : Shape{1, example[0], 1};
}

}  // namespace

NetworkConfig default_mlp(const Dataset& data) {
  return {.input = {data.schema.shape.elements()},
          .hidden = {256, 128},
          .outputs = outputs_for(data.schema),
          .dropout = data.schema.is_regression() ? 0 : 0.2};
}

NetworkConfig default_cnn(const Dataset& data, std::optional<Shape> image) {
  NetworkConfig config = default_mlp(data);
  const Shape input = image.value_or(likely_image(data.schema.shape));
  if (input.rank() != 3 || input.elements() != config.input[0]) {
    throw InputError(std::format(
        "an example has {} numbers, which are not an image of [height, width, channels] = {}",
        config.input[0], to_string(input)));
  }
  if (!image && input[0] <= 4 && input[2] > 4) {
    throw InputError(
        std::format("examples of {} seem to have their channels first; store them last, or confirm "
                    "the order with --shape",
                    to_string(input)));
  }
  config.input = input;
  config.hidden = {128};
  config.channels = {32, 64};
  for (int64_t side = std::max(input[0], input[1]) / 4; side > 8; side /= 2)
    config.channels.push_back(128);
  if (config.dropout > 0) config.dropout = 0.3;
  return config;
}

NetworkConfig chosen_network(const NetworkChoices& choices, const Dataset& data,
                             const std::optional<ModelFile>& earlier) {
  const bool is_cnn = choices.kind == "cnn";
  if (!is_cnn && choices.kind != "mlp")
    throw InputError(std::format("there is no kind '{:.40}'; choose mlp or cnn", choices.kind));
  if (!is_cnn && (choices.channels || choices.shape))
    throw InputError("channels and shape are for the kind 'cnn'");
  std::optional<NetworkConfig> before;
  if (earlier && earlier->kind() == choices.kind) before = network_config(*earlier);
  std::optional<Shape> image = before ? std::optional(before->input) : std::nullopt;
  if (const auto& sizes = choices.shape) {
    if (sizes->size() != 2 && sizes->size() != 3)
      throw InputError("a shape is a height, a width and perhaps the channels");
    image = {(*sizes)[0], (*sizes)[1], sizes->size() == 3 ? (*sizes)[2] : 1};
  }
  NetworkConfig config = is_cnn ? default_cnn(data, image) : default_mlp(data);
  const NetworkConfig base = before.value_or(config);
  config.hidden = choices.hidden.value_or(base.hidden);
  config.channels = choices.channels.value_or(base.channels);
  config.dropout = choices.dropout.value_or(base.dropout);
  return config;
}

std::optional<Schema> earlier_schema(const std::optional<ModelFile>& earlier) {
  if (!earlier || (earlier->kind() != "mlp" && earlier->kind() != "cnn")) return std::nullopt;
  return Predictor(*earlier).schema();
}

}  // namespace fg
