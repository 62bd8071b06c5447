#include <cmath>
#include <format>
#include <numeric>

#include "decoder.h"
#include "fusegrad/losses.h"

namespace fg {
namespace {

GptConfig with_room_for(GptConfig config, const Tokenizer& tokenizer) {
  config.vocab = std::max(config.vocab, tokenizer.size());
  return config;
}

}  // namespace

LanguageModel::LanguageModel(const GptConfig& config, Tokenizer tokenizer)
    : tokenizer_(std::move(tokenizer)), network_(with_room_for(config, tokenizer_)) {}

LanguageModel::LanguageModel(const StoredGpt& stored)
    : LanguageModel(stored.config, stored.tokenizer) {
  stored.check();
  stored.load_into(network_);
}

StoredGpt LanguageModel::stored() const {
  StoredGpt model{network_.config, tokenizer_, {}};
  for (const auto& [name, weight] : network_.parameters())
    model.weights[name] = {weight.shape(), [weight] { return weight.read().array(); }};
  return model;
}

Job<Evaluation> LanguageModel::evaluate(std::span<const int32_t> ids, int64_t most_windows) {
  co_return co_await evaluate(Excerpts(TokenCorpus(ids, tokenizer_), network_.config.context),
                              most_windows);
}

Job<Evaluation> LanguageModel::evaluate(Excerpts excerpts, int64_t most) {
  const GptConfig& config = network_.config;
  if (excerpts.size() == 0) {
    throw InputError(
        excerpts.corpus().holds_conversations()
            ? std::format("none of the {} conversations has a reply within the context",
                          excerpts.skipped)
            : std::format("the text has {} tokens, but it takes 2 to predict one",
                          excerpts.corpus().size()));
  }
  if (!score_) {
    score_ = compile(
        [this](const Tensor& inputs, const Tensor& targets) {
          const auto [loss, hits, count] = network_.score(inputs, targets);
          return std::tuple(loss, hits, count);
        },
        {.device = device_});
  }
  const int64_t chosen = std::clamp<int64_t>(most, 1, excerpts.size());
  // Enough tokens to keep a device busy, and few enough that their logits stay small.
  const int64_t batch_tokens = std::min(16 * config.width, (int64_t{1} << 25) / config.vocab);
  const int64_t longest = excerpts.longest();
  const int64_t rows = std::clamp<int64_t>(batch_tokens / longest, 1, excerpts.size());

  const auto make_batch = [&](int64_t batch) {
    std::vector arrays(2, Array({rows, longest}, DType::i32));
    std::ranges::fill(arrays[1].ints(), ignored_target);
    for (int64_t row = 0; row < rows && batch * rows + row < chosen; ++row) {
      // The quotient and the remainder apart, since the plain product could overflow.
      const int64_t position = batch * rows + row;
      excerpts.corpus().fill(excerpts[position * (excerpts.size() / chosen) +
                                      position * (excerpts.size() % chosen) / chosen],
                             arrays[0].ints().subspan(row * longest, longest),
                             arrays[1].ints().subspan(row * longest, longest));
    }
    return arrays;
  };
  std::array<double, 3> sums{};
  const auto add = [&](const Result& result) {
    for (int i = 0; i < 3; ++i) sums.at(i) += result.item(i);
  };
  co_await for_each_batch(*score_, (chosen + rows - 1) / rows, make_batch, add);
  const auto [loss, hits, count] = sums;
  co_return {loss / count, hits / count, static_cast<int64_t>(count)};
}

Job<Analysis> LanguageModel::analyze(std::vector<int32_t> ids, AnalysisOptions options) {
  const int64_t time = std::ssize(ids);
  if (time < 1 || time > network_.config.context)
    throw InputError(std::format("it can analyse 1 to {} tokens at a time, not {}",
                                 network_.config.context, time));
  std::optional<Function>& function = analyses_.at(
      (options.logits ? 1 : 0) + (options.attention ? 2 : 0) + (options.hidden ? 4 : 0));
  if (!function) {
    std::vector<std::string> captures;
    if (options.logits) captures.emplace_back("logits");
    if (options.attention) captures.emplace_back("*.attention.weights");
    if (options.hidden) captures.emplace_back("hidden.*");
    function = compile(
        [this](const Tensor& tokens) {
          const Tensor logits = capture("logits", network_(tokens));
          return exp(-cross_entropy(slice(logits, 1, 0, -1), slice(tokens, 1, 1),
                                    {.reduction = Reduction::none}));
        },
        {.device = device_, .captures = captures});
  }
  const Result result = co_await (*function)(Array({1, time}, std::move(ids)));
  const auto unbatched = [&](const std::string& name) {
    const Array batch = result.array(name);
    return Array(batch.shape().range(1, batch.shape().rank()),
                 std::vector(batch.floats().begin(), batch.floats().end()));
  };
  const Array probabilities = result.array();
  Analysis analysis{{probabilities.floats().begin(), probabilities.floats().end()},
                    options.logits ? unbatched("logits") : Array({0}),
                    {},
                    {}};
  for (int64_t layer = 0; layer <= network_.config.layers; ++layer) {
    if (options.hidden) analysis.hidden.push_back(unbatched(std::format("hidden.{}", layer)));
    if (options.attention && layer < network_.config.layers)
      analysis.attention.push_back(unbatched(std::format("blocks.{}.attention.weights", layer)));
  }
  co_return analysis;
}

Job<std::vector<float>> LanguageModel::embed(std::vector<int32_t> ids) {
  if (ids.empty()) throw InputError("an empty text has no embedding");
  if (!pool_) {
    pool_ = compile(
        [this](const Tensor& tokens, const Tensor& length) {
          return sum(
              where(unsqueeze(arange(tokens.size(1)) < length, 1), network_.hidden(tokens), 0),
              {0, 1});
        },
        {.device = device_});
  }
  const int64_t context = network_.config.context;
  const auto make_window = [&](int64_t window) {
    const int64_t length = std::min(context, std::ssize(ids) - window * context);
    std::vector arrays{
        Array({1, std::min(padded_length(length, pool_->device()), context)}, DType::i32),
        Array({}, {static_cast<int32_t>(length)})};
    std::copy_n(&ids[window * context], length, arrays[0].ints().begin());
    return arrays;
  };
  std::vector<float> total(network_.config.width);
  const auto add = [&](const Result& result) {
    std::ranges::transform(total, result.array().floats(), total.begin(), std::plus());
  };
  co_await for_each_batch(*pool_, (std::ssize(ids) + context - 1) / context, make_window, add);
  const double length =
      std::sqrt(std::inner_product(total.begin(), total.end(), total.begin(), 1e-30));
  for (float& value : total) value = static_cast<float>(value / length);
  co_return total;
}

}  // namespace fg
