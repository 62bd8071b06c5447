#include <format>
#include <utility>

#include "fusegrad/error.h"
#include "fusegrad/predictor.h"

namespace fg {
namespace {

/// A short side is left alone, so that a signal can be an image of height 1.
Extent pooling_for(int64_t height, int64_t width) {
  return {height >= 8 ? 2 : 1, width >= 8 ? 2 : 1};
}

void check(const NetworkConfig& config) {
  constexpr int64_t most_layers = 64;
  constexpr int64_t most_width = 1 << 16;
  for (const std::vector<int64_t>& widths : {config.channels, config.hidden, {config.outputs}}) {
    if (std::ssize(widths) <= most_layers && std::ranges::all_of(widths, [](int64_t width) {
          return width >= 1 && width <= most_width;
        }))
      continue;
    throw InputError(
        std::format("a network has at most {} layers of a kind, each from 1 to {} wide",
                    most_layers, most_width));
  }
  if (config.input.rank() != (config.channels.empty() ? 1 : 3) || config.input.elements() < 1 ||
      config.input.elements() > 1 << 24) {
    throw InputError(
        std::format("this network cannot take examples of the shape {}", to_string(config.input)));
  }
  if (!(config.dropout >= 0 && config.dropout < 1))
    throw InputError(std::format("dropout must be in [0, 1), not {}", config.dropout));
}

}  // namespace

Network::Network(Module* parent, std::string name, NetworkConfig given)
    : Module(parent, std::move(name)), config(std::move(given)) {
  check(config);
  // Forward, to the weights and, but for the first layer, to the input.
  const auto count_products = [&](int64_t products) {
    training_flops += (training_flops == 0 ? 4 : 6) * static_cast<double>(products);
  };
  Shape shape = config.input;
  for (const int64_t channels : config.channels) {
    const Extent window{shape[0] > 1 ? 3 : 1, shape[1] > 1 ? 3 : 1};
    const nn::Conv2d& layer = convolutions.append(
        shape[2], channels, window,
        nn::ConvOptions<Extent>{.padding = {window.height / 2, window.width / 2}});
    count_products(shape[0] * shape[1] * layer.weight.shape().elements());
    const Extent pooling = pooling_for(shape[0], shape[1]);
    shape = {shape[0] / pooling.height, shape[1] / pooling.width, channels};
  }
  std::vector<int64_t> widths = config.hidden;
  widths.push_back(config.outputs);
  for (int64_t inputs = shape.elements(); const int64_t outputs : widths) {
    count_products(
        layers.append(std::exchange(inputs, outputs), outputs).weight.shape().elements());
  }
}

Tensor Network::operator()(const Operand& features) const {
  const nn::Dropout dropout{config.dropout};
  Tensor x = features;
  if (convolutions.size() > 0) {
    x = permute(reshape(x, Shape{x.size(0)}.join(config.input)), {0, 3, 1, 2});
    for (const nn::Conv2d& convolution : convolutions)
      x = relu(max_pool2d(convolution(x), pooling_for(x.size(2), x.size(3))));
    x = dropout(flatten(permute(x, {0, 2, 3, 1}), 1));
  }
  for (int64_t layer = 0; layer + 1 < layers.size(); ++layer) x = dropout(relu(layers[layer](x)));
  return layers[layers.size() - 1](x);
}

}  // namespace fg
