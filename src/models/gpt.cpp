#include <cmath>
#include <format>

#include "fusegrad/error.h"
#include "fusegrad/gpt_network.h"
#include "fusegrad/losses.h"

namespace fg {
namespace {

constexpr double first_deviation = 0.02;

GptConfig checked(const GptConfig& config) {
  config.resolved();
  return config;
}

std::function<Tensor(const Operand&)> function_of(Activation activation) {
  const auto relu_squared = [](const Operand& x) { return square(relu(x)); };
  const std::array<Tensor (*)(const Operand&), 5> functions{gelu, gelu_tanh, relu, relu_squared,
                                                            silu};
  return functions.at(static_cast<size_t>(activation));
}

/// Each block adds to the residual stream twice; the smaller start keeps the sum's variance level.
nn::TransformerBlockOptions block_options(const GptConfig& config) {
  return {.causal = true,
          .bias = config.bias,
          .dropout = config.dropout,
          .hidden = config.resolved().hidden,
          .activation = function_of(config.activation),
          .init = init::normal(first_deviation),
          .out_init = init::normal(first_deviation / std::sqrt(2 * config.layers)),
          .gated = config.activation == Activation::swiglu,
          .norm = config.norm,
          .epsilon = config.epsilon,
          .key_heads = config.key_heads,
          .head_size = config.head_size,
          .rotary_base = config.positions == Positions::rotary ? std::optional(config.rotary_base)
                                                               : std::nullopt,
          .qk_norm = config.qk_norm,
          .output_projection = config.output_projection,
          .adapter = {config.lora_rank, config.lora_scale}};
}

std::optional<nn::Embedding> position_table(Gpt* gpt, const GptConfig& config) {
  if (config.positions != Positions::learned) return std::nullopt;
  return std::make_optional<nn::Embedding>(gpt, "positions", config.context, config.width,
                                           init::normal(first_deviation));
}

}  // namespace

Gpt::Gpt(const GptConfig& config)
    : config(checked(config)),
      tokens(this, "tokens", config.vocab, config.width, init::normal(first_deviation)),
      positions(position_table(this, config)),
      blocks(this, "blocks", config.layers, config.width, config.heads, block_options(config)),
      norm(this, "norm", config.width, config.norm, {config.bias, config.epsilon}) {
  if (!config.tied_head) {
    separate_head.emplace(this, "head", config.width, config.vocab,
                          nn::LinearOptions{.bias = false, .init = init::normal(first_deviation)});
  }
}

Tensor Gpt::hidden(const Operand& ids, std::span<const nn::KeyValueCache> caches,
                   const Tensor& start) const {
  if (ids.rank() != 2 || ids.size(1) > config.context) {
    throw TraceError(std::format("a GPT takes [batch, time] with a time of at most {}, but got {}",
                                 config.context, to_string(ids.shape())));
  }
  if (!caches.empty() && std::ssize(caches) != blocks.size())
    throw TraceError(std::format("a GPT of {} blocks needs as many caches", blocks.size()));

  Tensor x = tokens(ids);
  if (positions) {
    x = x + (start.defined() ? (*positions)(unsqueeze(start, -1) + arange(ids.size(1)))
                             : slice(positions->weight, 0, 0, ids.size(1)));
  }
  x = nn::Dropout{config.dropout}(x);
  for (int64_t layer = 0; layer < blocks.size(); ++layer) {
    capture(std::format("hidden.{}", layer), x);
    const nn::Past past{caches.empty() ? std::nullopt : std::optional(caches[layer]), start};
    const auto block = [&] { return blocks[layer](x, {}, past); };
    x = config.recompute ? recompute(block) : block();
  }
  return capture(std::format("hidden.{}", blocks.size()), norm(x));
}

Tensor Gpt::head(const Operand& hidden) const {
  return separate_head ? (*separate_head)(hidden) : matmul(hidden, swap_axes(tokens.weight, 0, 1));
}

Gpt::Score Gpt::score(const Operand& ids, const Operand& targets) const {
  const int64_t most = config.recompute ? usual_piece_elements : piece_elements();
  const int64_t piece = std::max<int64_t>(most / config.vocab / 128, 1) * 128;
  const Tensor rows = reshape(hidden(ids), {-1, config.width});
  const Tensor all_targets = flatten(targets);
  Score score{Operand(0.0), Operand(0.0), sum(cast(all_targets != ignored_target, DType::f32))};
  for (int64_t first = 0; first < rows.size(0); first += piece) {
    const Tensor wanted = slice(all_targets, 0, first, first + piece);
    const auto loss = [&] {
      const Tensor logits = head(slice(rows, 0, first, first + piece));
      const Tensor is_likeliest = logits >= max(logits, -1, true);
      const Tensor is_wanted = arange(config.vocab) == unsqueeze(wanted, -1);
      score.hits = score.hits + sum(sum(cast(is_likeliest & is_wanted, DType::f32), -1));
      return cross_entropy(logits, wanted, {.reduction = Reduction::sum});
    };
    score.loss = score.loss + (config.recompute ? recompute(loss) : loss());
  }
  return score;
}

std::vector<nn::KeyValueCache> Gpt::make_caches(int64_t batch, int64_t capacity) const {
  std::vector<nn::KeyValueCache> caches;
  for (const nn::TransformerBlock& block : blocks)
    caches.push_back(block.attention.make_cache(batch, capacity));
  return caches;
}

}  // namespace fg
