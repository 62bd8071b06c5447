#include "fusegrad/classifier_network.h"

#include <bit>
#include <cmath>
#include <format>

#include "fusegrad/dataset.h"

namespace fg {
namespace {

ClassifierConfig checked_config(const ClassifierConfig& config, int64_t classes) {
  config.check();
  if (classes < 1 || classes > most_classes)
    throw InputError(
        std::format("a classifier has 1 to {} classes, not {}", most_classes, classes));
  return config;
}

std::optional<TokenBranch> token_branch(Module* parent, const ClassifierConfig& config) {
  if (config.ngrams_only) return std::nullopt;
  return std::make_optional<TokenBranch>(parent, config);
}

}  // namespace

std::span<const ClassifierConfig::Size> ClassifierConfig::sizes() {
  static constexpr std::array<Size, 11> all = {{
      {"ngrams", &ClassifierConfig::ngrams, 1 << 16, "The most n-grams of a text"},
      {"rows", &ClassifierConfig::rows, 1 << 24, "Of the n-gram table: a power of two"},
      {"ngram_width", &ClassifierConfig::ngram_width, 1024, "Of the n-gram table"},
      {"hidden", &ClassifierConfig::hidden, 1 << 14, "The width of the head's hidden layer"},
      {"tokens", &ClassifierConfig::tokens, 4096, "The most tokens of a text"},
      {"vocab", &ClassifierConfig::vocab, 65535, "Pieces of the tokenizer"},
      {"embedding", &ClassifierConfig::embedding, 4096, "The width of a piece's embedding"},
      {"width", &ClassifierConfig::width, 4096, "Of the encoder"},
      {"layers", &ClassifierConfig::layers, 64, "Of the encoder"},
      {"heads", &ClassifierConfig::heads, 256, "Attention heads"},
      {"feed_forward", &ClassifierConfig::feed_forward, 1 << 14,
       "The width of the encoder's hidden layers"},
  }};
  return all;
}

void ClassifierConfig::check(bool allows_zero) const {
  for (const auto& [name, member, most, meaning] :
       sizes().first(ngrams_only ? 4 : sizes().size())) {
    const bool may_be_chosen = allows_zero && ClassifierConfig().*member == 0;
    if (this->*member < (may_be_chosen ? 0 : 1) || this->*member > most)
      throw InputError(
          std::format("a classifier's {} must be from 1 to {}, not {}", name, most, this->*member));
  }
  if (rows != 0 && !std::has_single_bit(static_cast<uint64_t>(rows)))
    throw InputError(
        std::format("the rows of the n-gram table must be a power of two, not {}", rows));
}

double ClassifierConfig::training_flops(int64_t classes, double text_tokens,
                                        double text_ngrams) const {
  const int64_t encoder =
      ngrams_only ? 0 : width * (embedding + layers * (4 * width + 2 * feed_forward));
  return 6 * (text_tokens * static_cast<double>(encoder) +
              2 * text_ngrams * static_cast<double>(ngram_width) +
              static_cast<double>(hidden * (ngram_width + (ngrams_only ? 0 : width) + classes)));
}

NgramBranch::NgramBranch(Module* parent, const ClassifierConfig& config)
    : Module(parent, "ngrams"),
      table(this, "table", config.rows, config.ngram_width, init::normal(0.02)),
      norm(this, "norm", config.ngram_width) {}

TokenBranch::TokenBranch(Module* parent, const ClassifierConfig& config)
    : Module(parent, "tokens"),
      pieces(this, "pieces", config.vocab, config.embedding, init::normal(0.1)),
      projection(this, "projection", config.embedding, config.width),
      positions(this, "positions", config.tokens, config.width, init::normal(0.02)),
      blocks(this, "blocks", config.layers, config.width, config.heads,
             nn::TransformerBlockOptions{.bias = false,
                                         .dropout = 0.15,
                                         .hidden = config.feed_forward,
                                         .out_init = init::constant(0)}),
      norm(this, "norm", config.width),
      key(this, "key", config.width, config.width, {.bias = false}),
      query(this, "query", {config.width}, init::normal(1)),
      pooled_norm(this, "pooled_norm", config.width) {}

Tensor TokenBranch::operator()(const Tensor& ids, const Tensor& lengths) const {
  const auto [batch, time] = std::array{ids.size(0), ids.size(1)};
  const Tensor is_own = arange(time) < unsqueeze(lengths, 1);
  const Tensor embedded =
      projection(nn::Dropout{0.2}(pieces(ids))) + slice(positions.weight, 0, 0, time);
  const Tensor x = norm(blocks(embedded, reshape(is_own, {batch, 1, 1, time})));
  // query . (key tanh(x)) = (query key) . tanh(x), which maps one vector and not every token.
  const Tensor scores = sum(tanh(x) * (matmul(query, key.weight) / std::sqrt(x.size(2))), 2);
  return pooled_norm(sum(x * unsqueeze(softmax(where(is_own, scores, -1e30)), 2), 1));
}

ClassifierNetwork::ClassifierNetwork(const ClassifierConfig& given, int64_t classes)
    : config(checked_config(given, classes)),
      ngrams(this, config),
      tokens(token_branch(this, config)),
      hidden(this, "hidden", config.ngram_width + (tokens ? config.width : 0), config.hidden),
      out(this, "out", config.hidden, classes),
      temperature(this, "temperature", {}, init::constant(1), {.trained = false}) {}

Tensors ClassifierNetwork::branches(const Tensors& inputs) const {
  Tensors outputs{ngrams(inputs.at(0), inputs.at(1))};
  if (tokens) outputs.push_back((*tokens)(inputs.at(2), inputs.at(3)));
  return outputs;
}

Tensor ClassifierNetwork::head(const Tensors& branches) const {
  return out(nn::Dropout{0.2}(gelu(hidden(nn::Dropout{0.1}(concat(branches, 1))))));
}

}  // namespace fg
