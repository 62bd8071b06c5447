#include "fusegrad/gpt.h"

#include <cmath>
#include <format>

#include "fusegrad/error.h"

namespace fg {
namespace {

constexpr double first_deviation = 0.02;

GptConfig checked(const GptConfig& config) {
  const auto require = [](std::string_view name, int64_t size, int64_t most) {
    if (size < 1 || size > most)
      throw InputError(std::format("a GPT's {} must be from 1 to {}, not {}", name, most, size));
  };
  require("layers", config.layers, 256);
  require("heads", config.heads, 1024);
  require("width", config.width, 1 << 14);
  require("context", config.context, 1 << 17);
  require("vocabulary", config.vocab, 1 << 21);
  if (!(config.dropout >= 0 && config.dropout < 1))
    throw InputError(std::format("dropout must be in [0, 1), not {}", config.dropout));
  return config;
}

/// Each block adds to the residual stream twice; the smaller start keeps the sum's variance level.
nn::TransformerBlockOptions block_options(const GptConfig& config) {
  return {.causal = true,
          .bias = false,
          .dropout = config.dropout,
          .init = init::normal(first_deviation),
          .out_init = init::normal(first_deviation / std::sqrt(2 * config.layers))};
}

}  // namespace

double GptConfig::training_flops() const {
  const auto [l, w, t, v] = std::array{static_cast<double>(layers), static_cast<double>(width),
                                       static_cast<double>(context), static_cast<double>(vocab)};
  return 6 * t * (l * (12 * w * w + t * w) + v * w);
}

Gpt::Gpt(const GptConfig& config)
    : config(checked(config)),
      tokens(this, "tokens", config.vocab, config.width, init::normal(first_deviation)),
      positions(this, "positions", config.context, config.width, init::normal(first_deviation)),
      blocks(this, "blocks", config.layers, config.width, config.heads, block_options(config)),
      norm(this, "norm", config.width, {.bias = false}) {}

Tensor Gpt::hidden(const Operand& ids) const {
  if (ids.rank() != 2 || ids.size(1) > config.context) {
    throw TraceError(std::format("a GPT takes [batch, time] with a time of at most {}, but got {}",
                                 config.context, to_string(ids.shape())));
  }
  const Tensor embedded = tokens(ids) + slice(positions.weight, 0, 0, ids.size(1));
  return norm(blocks(nn::Dropout{config.dropout}(embedded)));
}

Tensor Gpt::head(const Operand& hidden) const {
  return matmul(hidden, swap_axes(tokens.weight, 0, 1));
}

}  // namespace fg
